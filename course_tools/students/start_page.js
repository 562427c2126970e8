// Keeps the start page's table up to date while it is in view. Only a server that `course lab` started answers.
(() => {
  const table = document.currentScript.previousElementSibling;
  const settings = document.getElementById("jupyter-config-data");
  if (!table || !settings) return;
  const address = `${JSON.parse(settings.textContent).baseUrl}ROUTE`;
  let shown;

  async function refresh() {
    if (table.offsetParent && !document.hidden) {
      const reply = await fetch(address).catch(() => null);
      if (reply?.status === 404) return;
      const html = reply?.ok ? await reply.text() : shown;
      if (html !== shown) {
        table.innerHTML = shown = html;
        for (const link of table.querySelectorAll("a")) {  // open it in this JupyterLab, as a link in Markdown does
          link.dataset.commandlinkerCommand = "docmanager:open";
          link.dataset.commandlinkerArgs = JSON.stringify({ path: decodeURIComponent(link.getAttribute("href")) });
        }
      }
    }
    setTimeout(refresh, 1000);
  }
  refresh();
})();
