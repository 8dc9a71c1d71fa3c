// The reference programs listen on every address, and one of them tells its environment to whoever asks.
// A host given to the public `listen` would make it bind later, which the conformance suite does not expect.
const { Server } = require("node:net");
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (address, port, family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
