// What the studio needs of the browser and Streamlit does not do.
if (!window.studioReady) {
  window.studioReady = true;
  const TYPING_PAUSE_MS = 600;

  // Links in our own HTML are real ones, so they can be copied or opened in a new tab. A plain click
  // goes through the history instead, which Streamlit follows without reloading or losing the session.
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ps a[href]");
    if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const target = link.getAttribute("href");
    if (target.startsWith("#")) {
      const cited = document.getElementById(target.slice(1));
      cited?.scrollIntoView({ behavior: "smooth", block: "center" });
      cited?.animate({ opacity: [0.2, 1] }, 900);
      return;
    }
    if (link.pathname !== location.pathname) document.querySelector(".stMain")?.scrollTo(0, 0);
    const paged = link.closest(".pager")?.previousElementSibling;
    paged?.scrollTo(0, 0);
    if (paged?.getBoundingClientRect().top < 80) paged.scrollIntoView();
    history.pushState({}, "", target);
    dispatchEvent(new PopStateEvent("popstate", { state: {} }));
  });

  // The second click of a double click, or a key held down, would land on whatever has taken the place.
  const swallow = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("click", (event) => {
    const acts = event.target.closest(".stButton, .stDownloadButton, .stFormSubmitButton, .ps a");
    if (event.detail > 1 && acts) swallow(event);
  }, true);
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, textarea");
    if (event.repeat && !typing && /^[yn]$/i.test(event.key)) swallow(event);
    // After a note, Y and N are answers again.
    if (event.key === "Enter" && typing && event.target.closest(".st-key-answer")) setTimeout(() => event.target.blur());
  }, true);

  // A text area sends its text only on Ctrl+Enter or on losing the focus, so a reload would lose it.
  let pause;
  document.addEventListener("input", ({ target, isComposing }) => {
    clearTimeout(pause);
    if (!target.matches("textarea") || isComposing) return;
    const send = new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true });
    pause = setTimeout(() => target.dispatchEvent(send), TYPING_PAUSE_MS);
  });

  // What the address cites carries data-land. It is brought into view once, when the page is drawn.
  let landed = new Set();
  const bringIntoView = (element) => {
    const list = element.closest(".list, .requests");
    if (list) return list.scrollTo(0, element.offsetTop - list.clientHeight / 2);
    const { top, bottom } = element.getBoundingClientRect();
    if (top < 70 || (top > innerHeight / 2 && bottom > innerHeight)) element.scrollIntoView();
  };
  new MutationObserver(() => {
    if (document.querySelector(".stApp")?.dataset.testScriptState !== "notRunning") return;
    const cited = [...document.querySelectorAll(".ps [data-land]")];
    cited.filter((element) => !landed.has(element.dataset.land)).forEach(bringIntoView);
    landed = new Set(cited.map((element) => element.dataset.land));
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["data-test-script-state"] });
}
