// Starts Swagger UI at /docs. The document names only the tables that its caller may read, so it is
// fetched again whenever the key changes.

const DOCUMENT_URL = new URL("../openapi.json", location.href).href;
const BASE_URL = new URL("..", location.href).href;
/** The globals that Swagger UI's own scripts have set. */
const swagger = /** @type {any} */ (window);
let key = "";

document.title = "API docs · trendgate";

/** @param {{ specActions: { download: (url: string) => void } }} system */
function followKey(system) {
  /** @param {(payload: any) => string} keyOf */
  const refetching =
    (keyOf) => (/** @type {(payload: unknown) => unknown} */ action) => (/** @type {unknown} */ payload) => {
      key = keyOf(payload);
      system.specActions.download(DOCUMENT_URL);
      return action(payload);
    };
  const wrapActions = {
    authorize: refetching((schemes) => Object.values(schemes)[0]?.value ?? ""),
    logout: refetching(() => ""),
  };
  return { statePlugins: { auth: { wrapActions } } };
}

/** @param {{ url: string, headers: Record<string, string> }} request */
function withKey(request) {
  // The document's paths start at the root, and a proxy may serve the API under a prefix.
  if (!request.url.startsWith(BASE_URL)) request.url = request.url.replace(`${location.origin}/`, BASE_URL);
  if (key && request.url === DOCUMENT_URL) request.headers.Authorization = `Bearer ${key}`;
  return request;
}

window.addEventListener("load", () => {
  const back = Object.assign(document.createElement("a"), { href: BASE_URL, textContent: "← trendgate explorer" });
  Object.assign(back.style, { display: "block", padding: "14px 20px 0", font: "14px sans-serif", color: "#1d4ed8" });
  document.body.prepend(back);
  swagger.SwaggerUIBundle({
    url: DOCUMENT_URL,
    dom_id: "#swagger-ui",
    deepLinking: true,
    // The default sends the document's address to a public service.
    validatorUrl: "none",
    presets: [swagger.SwaggerUIBundle.presets.apis],
    plugins: [swagger.SwaggerUIBundle.plugins.DownloadUrl, followKey],
    requestInterceptor: withKey,
  });
});
