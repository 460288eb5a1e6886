// Defines the globals of a script, and returns the object through which engine.rs drives it.
(function (host) {
  "use strict";
  const { parse, stringify, rawJSON } = JSON;
  const waiting = new Map();
  // What each tool gave last, the latest call last. A TypeError often comes from taking one kind for another.
  const bodies = new Map();
  const [SHOWN_CALLS, SHOWN_CHARS] = [3, 60];
  const { now } = Date;
  // The earliest is last.
  let timers = [];
  let timersSet = 0;

  // Text that crosses to the host has to be valid Unicode.
  const text = (value) => String(value).toWellFormed();

  // A script's own JSON.stringify then writes a BigInt as a number too.
  Object.defineProperty(BigInt.prototype, "toJSON", {
    value() {
      return rawJSON(String(this));
    },
    configurable: true,
    writable: true,
  });

  // A body that is JSON arrives parsed, and models often parse it again.
  JSON.parse = (value, reviver) =>
    Array.isArray(value) || value?.constructor === Object ? value : parse(value, reviver);

  // The engine would compare code points, and so put "Zoe" before "adam".
  const order = (a, b) => (a > b) - (a < b);
  const withAccents = (value) => value.toLowerCase().normalize("NFD");
  const letters = (value) => withAccents(value).replace(/\p{M}/gu, "");
  String.prototype.localeCompare = function (other) {
    const [a, b] = [String(this).normalize(), String(other).normalize()];
    return order(letters(a), letters(b)) || order(withAccents(a), withAccents(b)) || order(b, a);
  };

  // The engine has no locales and no time zones, and would ignore them.
  for (const [owner, names, ownArguments] of [
    [Date, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"], 0],
    [Number, ["toLocaleString"], 0],
    [BigInt, ["toLocaleString"], 0],
    [Array, ["toLocaleString"], 0],
    [Object.getPrototypeOf(Uint8Array), ["toLocaleString"], 0],
    [String, ["toLocaleLowerCase", "toLocaleUpperCase"], 0],
    [String, ["localeCompare"], 1],
  ]) {
    for (const name of names) {
      const plain = owner.prototype[name];
      function strict(...given) {
        if (given.slice(ownArguments).every((value) => value === undefined)) return plain.apply(this, given);
        throw new RangeError(`${name} takes no locale or options here, since scripts know no locales and only UTC`);
      }
      Object.defineProperty(owner.prototype, name, { value: strict, configurable: true, writable: true });
    }
  }

  function keepExact(_key, value, { source }) {
    const isInexact = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
    return isInexact ? BigInt(source) : value;
  }

  // JSON.stringify would write each of these as {}.
  function writable(_key, value) {
    if (typeof value !== "object") return value;
    if (value instanceof Promise) throw new TypeError("a Promise cannot be JSON: await it, or use Promise.all");
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { ...value, message: value.message };
    return value;
  }

  async function ask(ticket) {
    // Made before the wait, so that its stack has the script's line.
    const error = new Error();
    const outcome = await new Promise((resolve) => waiting.set(ticket, resolve));
    if (outcome.error === undefined && !(outcome.status_code >= 300)) return outcome;
    const { message, hint, error: code, status_code: status } = outcome;
    throw Object.assign(error, { message, hint, code, status });
  }

  function kindOf(body) {
    if (typeof body === "string") return `text that starts ${stringify(body.slice(0, SHOWN_CHARS))}`;
    if (Array.isArray(body)) return `an array of ${body.length}`;
    if (body === null || typeof body !== "object") return String(body);
    return `an object with the keys ${Object.keys(body).join(", ").slice(0, SHOWN_CHARS)}`;
  }

  function describeBodies() {
    const latest = [...bodies].slice(-SHOWN_CALLS).map(([call, kind]) => `${call} gave ${kind}`);
    return latest.join("; ");
  }

  const caller = (raw) => async (server, tool, args) => {
    if (typeof server !== "string" || typeof tool !== "string") {
      throw new TypeError("a call takes a server's name, a tool's name, and then the arguments");
    }
    const json = typeof args === "string" ? text(args) : stringify(args ?? {}, writable);
    const { body } = await ask(host.callTool(text(server), text(tool), json, raw));
    bodies.delete(`${server}/${tool}`);
    bodies.set(`${server}/${tool}`, kindOf(body));
    return body;
  };

  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return text(value);
    try {
      return stringify(value, writable);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  const log = (...values) => host.log(values.map(show).join(" "));

  function setTimeout(callback, milliseconds, ...values) {
    if (typeof callback !== "function") throw new TypeError("setTimeout takes a function, and then a time");
    const timer = { id: ++timersSet, due: now() + Math.max(Number(milliseconds) || 0, 0), run: async () => callback(...values) };
    timers.splice(timers.findLastIndex(({ due }) => due > timer.due) + 1, 0, timer);
    return timer.id;
  }

  Object.assign(globalThis, {
    setTimeout,
    clearTimeout(id) {
      timers = timers.filter((timer) => timer.id !== id);
    },
    sleep: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
    call: caller(false),
    callRaw: caller(true),
    result: async (id) => (await ask(host.readResult(text(id)))).value,
    console: { log, info: log, warn: log, error: log, debug: log },
  });

  const ending = (keys) => Object.assign(Object.create(null), keys);
  const driver = {
    ending: undefined,
    async start(script) {
      try {
        driver.ending = ending({ json: stringify(await script(), writable) });
      } catch (error) {
        driver.fail(error);
      }
    },
    fail(error) {
      const line = /\bscript:(\d+)/.exec(error?.stack)?.[1];
      const typeHint = () => (waiting.size > 0 ? "A call had not finished: is an `await` missing?" : describeBodies());
      const hint = error instanceof TypeError ? typeHint() : error?.hint;
      const message = [show(error), hint].filter(Boolean).join(". ");
      driver.ending = ending({ message: text(message), line: line && Number(line) });
    },
    answer(ticket, json, hasLongNumber) {
      waiting.get(ticket)(hasLongNumber ? parse(json, keepExact) : parse(json));
      waiting.delete(ticket);
    },
    delay: () => (timers.length > 0 ? timers.at(-1).due - now() : undefined),
    fireTimer() {
      timers.pop().run().catch(driver.fail);
    },
  };
  return driver;
});
