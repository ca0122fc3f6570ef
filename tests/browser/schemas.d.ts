// The explorer is checked against the types of the OpenAPI document.
type Schemas = import("./generated/api.js").components["schemas"];
