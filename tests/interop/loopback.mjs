// Load with `node --import`. The servers that we borrow listen on every interface and have no option for it.

import assert from "node:assert";
import { Server } from "node:net";

// The step that binds. Giving `listen` a host would make it bind later, and some callers read their port at once.
const bind = Server.prototype._listen2;
assert(bind, "this version of Node binds in some other way");
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
