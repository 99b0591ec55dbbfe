import { button, failed, loading } from "./widgets.js";

// The cookie has taken the token's place, so it need not stay in the address bar or the history.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

const { dataset } = document.documentElement;
dataset.theme = localStorage.theme ?? "";
const switchTheme = () => {
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = isDark ? "light" : "dark";
};
document.querySelector(".masthead").append(button("Switch light and dark", switchTheme, { icon: "moon", bare: true }));

const root = document.getElementById("main");
root.replaceChildren(loading());
try {
  const { mount } = await import(`../${document.body.dataset.section}/main.js`);
  await mount(root);
} catch (error) {
  root.replaceChildren(failed(error, () => location.reload()));
  if (error.status === undefined) throw error;
}
