// Browsers start no worker for a page on disk, so there the search runs in a hidden frame.
// The file's name stops the offline plugin from fetching a script of its own for this.
if (location.protocol === "file:") {
  window.IFrameWorker = window.Worker = class extends EventTarget {
    constructor(url) {
      super();
      const frame = Object.assign(document.createElement("iframe"), { hidden: true });
      this.inside = document.body.appendChild(frame).contentWindow;
      this.inside.postMessage = (data) => this.dispatchEvent(new MessageEvent("message", { data }));
      const script = Object.assign(document.createElement("script"), { src: new URL(url, location.href) });
      this.loaded = new Promise((resolve) => (script.onload = resolve));
      this.inside.document.body.appendChild(script);
    }

    postMessage(data) {
      this.loaded.then(() => this.inside.dispatchEvent(new MessageEvent("message", { data })));
    }
  };
}
