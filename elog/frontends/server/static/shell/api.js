// Calls the functions that the section has routed with `call`, in sections.py.

export class ApiError extends Error {
  /** `status` is 0 where the server did not answer, and 409 where a file has changed: `version` is then its new one. */
  constructor(message, status, version = null) {
    super(message);
    Object.assign(this, { status, version });
  }
}

export async function api(name, args = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(args) };
  const response = await fetch(`/${document.body.dataset.section}/api/${name}`, request).catch(() => {
    throw new ApiError("The server does not answer. Is elog serve still running?", 0);
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("Content-Type") === "application/json";
  const { error, version } = isJson ? await response.json() : { error: await response.text() };
  // A first word gets a capital, and a file's name stays as it is.
  throw new ApiError(error.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()), response.status, version);
}
