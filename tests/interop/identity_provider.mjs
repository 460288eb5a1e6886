// oidc-provider as a team's own sign-in. Its access tokens are JWTs for the gateway at GATEWAY. A login is an address.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const { PORT, GATEWAY } = process.env;
const claimsOf = (login) => ({ email: login, email_verified: true, groups: login.startsWith("desk") ? ["helpdesk"] : [] });
const provider = new Provider(`http://127.0.0.1:${PORT}`, {
  clients: [{ client_id: "page", client_secret: "made-up", redirect_uris: [`${GATEWAY}/@page/signed-in`] }],
  claims: { openid: ["sub"], email: ["email", "email_verified", "groups"] },
  findAccount: (_, login) => ({ accountId: login, claims: () => ({ sub: login, ...claimsOf(login) }) }),
  extraTokenClaims: (_, token) => claimsOf(token.accountId),
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ scope: "email", audience, accessTokenFormat: "jwt" }),
      useGrantedResource: () => true,
    },
  },
  ttl: { AccessToken: (_, token) => (token.accountId.includes("brief") ? 1 : 600) },
});
createServer(provider.callback()).listen(PORT, "127.0.0.1");
