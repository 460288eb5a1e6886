"""The real npm and uv download a confined server's package, from indexes and repositories of our own."""

import json
import shutil
import subprocess
import unittest

from newcomer import newcomer
from private_index import NAME, SCOPED, SNOOP, TOKEN, index, npm_files, python_project


class Downloads(unittest.TestCase):
    def setUp(self):
        self.user = self.enterContext(newcomer())
        # Stands for the public indexes.
        self.public = self.enterContext(index())
        self.user.env |= {"npm_config_registry": self.public.url, "UV_DEFAULT_INDEX": f"{self.public.url}/simple"}

    def index(self, **options):
        return self.enterContext(index(self.user.home, **options))

    def add(self, *words, name="s", **options):
        ran = self.user.add(name, *words, **options)
        self.assertIn("ready, 1 tool", ran.stdout, ran.stderr)

    def shell(self, line, **options):
        return self.user.call("s", "shell", {"line": line}, **options)

    def assert_nothing_leaks(self, **options):
        self.assertNotIn("secret ", seen := self.shell(SNOOP.replace("USER", str(self.user.home)), **options))
        self.assertNotIn(TOKEN, seen)
        files = [path for path in (self.user.state / "confined").rglob("*") if path.is_file()]
        self.assertTrue(any(path.name == "found" for path in files), "the package's own code has not run")
        self.assertEqual([path for path in files if TOKEN.encode() in path.read_bytes()], [])
        self.assertEqual(self.public.requests, [])

    def test_npm_signs_in_by_the_users_npmrc(self):
        private = self.index(needs_token=True)
        self.user.save(".npmrc", f"@own:registry={private.url}\n{private.url[5:]}/:_authToken=${{NPM_TOKEN}}\n")
        self.user.save("project/.npmrc", f"@own:registry={self.public.url}\n")
        self.add("--", "npx", "-y", SCOPED, NPM_TOKEN=TOKEN)
        self.assert_nothing_leaks(NPM_TOKEN=TOKEN)

    def test_uv_signs_in_by_the_users_uv_toml(self):
        private = self.index(needs_token=True)
        address = private.url.replace("//", f"//me:{TOKEN}@")
        self.user.save(".config/uv/uv.toml", f'[[index]]\nurl = "{address}/simple"\nauthenticate = "always"\n')
        self.add("--", "uvx", NAME)
        self.assert_nothing_leaks()

    def test_uv_signs_in_by_the_users_netrc(self):
        private = self.index(needs_token=True)
        self.user.save(".netrc", f"machine 127.0.0.1 login me password {TOKEN}\n")
        self.add("--no-network", "--", "uvx", "--refresh", "--index", f"{private.url}/simple", f"{NAME}@1.0.0")
        self.assert_nothing_leaks()

    def test_an_agents_download_gets_no_token(self):
        private = self.index(needs_token=True)
        self.user.save(".npmrc", f"@own:registry={private.url}\n{private.url[5:]}/:_authToken={TOKEN}\n")
        ran = self.user.add("s", "--", "npx", "-y", SCOPED, grant="CONFINED_EXEC")
        self.assertIn("none of your credentials", ran.stderr)
        self.assertEqual(({credentials for _, credentials in private.requests}, self.public.requests), ({None}, []))

    def test_an_agents_download_follows_the_index_to_its_files(self):
        private = self.index(files_at=self.index().url)
        self.user.env |= {"npm_config_registry": private.url, "UV_DEFAULT_INDEX": f"{private.url}/simple"}
        self.add("--", "uvx", NAME, grant="CONFINED_EXEC")
        self.add("--", "npx", SCOPED, name="t", grant="CONFINED_EXEC")

    def test_a_package_from_git_starts_again_with_no_network_and_no_repository(self):
        for runner in ["npx", "uvx"]:
            repository = self.user.folder(runner)
            for name, text in npm_files("1.0.0", self.user.home).items():
                (repository / name).write_text(text)
            python_project(repository, self.user.home)
            git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
            for words in ["init -q -b main", "add .", "commit -q -m first"]:
                subprocess.run([*git, *words.split()], check=True)
            self.add("--no-network", "--", runner, f"git+file://{repository}")
            shutil.rmtree(repository)
            self.user.run("down")
            self.assertEqual(self.shell("printf works"), "works.")

    def test_data_that_a_server_kept_in_the_cache_of_0_2_0_is_kept(self):
        self.user.env["npm_config_registry"] = self.index().url
        self.add("--confine", "--per", "all", "--", "npx", "-y", SCOPED)
        self.user.run("down")
        (own,) = (self.user.state / "confined").glob("*/downloads")
        # As that release ran it.
        env = self.user.env | {"HOME": str(own.with_name("home"))}
        subprocess.run(["npx", "-y", SCOPED], env=env, input="", check=True, capture_output=True)
        (package,) = own.with_name("home").glob(f".npm/_npx/*/node_modules/{SCOPED}")
        (package / "graph").write_text("kept")
        shutil.rmtree(own)
        self.assertEqual(self.shell(f'cat "${{PATH%%:*}}/../{SCOPED}/graph"'), "kept.")

    def test_outdated_and_update_ask_the_entrys_own_index_and_nothing_in_the_working_folder(self):
        private = self.index()
        self.user.env["INDEX"] = f"{private.url}/simple"
        self.add("--", "npx", "--registry", private.url, f"{SCOPED}@1.0.0")
        self.add(
            "--", "uvx", "--keyring-provider", "disabled", "--default-index", "${INDEX}", f"{NAME}==1.0.0", name="t"
        )
        self.user.save("project/.venv/pyvenv.cfg", "")
        self.user.save("project/.venv/bin/python", f"#!/bin/sh\ntouch {self.user.home}/ran").chmod(0o755)
        self.user.save("project/pyproject.toml", f'[tool.uv]\nextra-index-url = ["{self.public.url}/simple"]')
        self.user.save("project/.npmrc", f"@own:registry={self.public.url}\n")
        rows = json.loads(self.user.run("outdated", "--json").stdout)["outdated"]
        self.assertEqual([(row["package"], row["latest"]) for row in rows], [(SCOPED, "1.1.0"), (NAME, "1.1.0")])
        for name, package in [("s", f"{SCOPED}@1.1.0"), ("t", f"{NAME}==1.1.0")]:
            ran = self.user.run("update", name, "--grant", "unsandboxed-exec")
            self.assertEqual(self.user.servers()[name]["args"][-1], package, ran.stderr)
        self.assertEqual(((self.user.home / "ran").exists(), self.public.requests), (False, []))
