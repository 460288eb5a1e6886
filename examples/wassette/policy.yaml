# Written from Wassette's documentation, and not run. It needs Wassette 0.3.0 or newer.
#
# The guest sees each folder at its host path, so set MCPO_CONFIG_PATH=/srv/mcpo/config/config.json and
# MCPO_RESULTS_DIR=/srv/mcpo/results. Keep nothing but the config in its folder.
version: "1.0"
description: "mcpo-tools: list, search and call, but not edit"
permissions:
  network:
    allow:
      - host: "127.0.0.1"
  storage:
    allow:
      - uri: "fs:///srv/mcpo/config"
        access: ["read"]
      - uri: "fs:///srv/mcpo/results"
        access: ["read", "write"]
  # To allow edits, add "write" to the config's folder and MCPO_PRIVILEGES here, and set it to
  # UNSANDBOXED_EXEC. Until then leave it unset for Wassette, whose model can grant itself variables.
  environment:
    allow:
      - key: "MCPO_BASE_URL"
      - key: "MCPO_API_KEY"
      - key: "MCPO_CONFIG_PATH"
      - key: "MCPO_RESULTS_DIR"
      - key: "MCPO_MAX_RESULT_CHARS"
      - key: "MCPO_CHECK_ARGUMENTS"
      - key: "MCPO_ALLOW_TOOLS"
      - key: "MCPO_DENY_TOOLS"
