// "node trace_processor.mjs FOLDER": runs the WebAssembly build of Perfetto's trace processor that
// is in the folder, as its page's worker does. The input is requests, and the output replies.
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';

const folder = process.argv[2];
const file = (name) => fs.readFileSync(path.join(folder, name));

Object.assign(global, {
  self: global,
  location: {href: ''},
  importScripts() {},
  XMLHttpRequest: class {
    open(method, name) {
      this.response = file(name);
    }
    send() {}
  },
});
console.log = console.error;
vm.runInThisContext(file('engine_bundle.js').toString());

setImmediate(() => {
  const port = {postMessage: (reply) => process.stdout.write(reply)};
  global.onmessage({data: port});
  port.onmessage({data: new Uint8Array(fs.readFileSync(0))});
});
