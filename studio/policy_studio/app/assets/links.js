// Links in our own HTML are real ones, so they can be copied or opened in a new tab. A plain click
// goes through the history instead, which Streamlit follows without reloading or losing the session.
if (!window.studioLinks) {
  window.studioLinks = true;
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ps a[href]");
    if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const target = link.getAttribute("href");
    if (target.startsWith("#")) {
      const turn = document.getElementById(target.slice(1));
      turn?.scrollIntoView({ behavior: "smooth", block: "center" });
      turn?.animate({ opacity: [0.2, 1] }, 900);
      return;
    }
    if (link.pathname !== location.pathname) document.querySelector(".stMain")?.scrollTo(0, 0);
    history.pushState({}, "", target);
    dispatchEvent(new PopStateEvent("popstate", { state: {} }));
  });
}
