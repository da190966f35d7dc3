// Runs before the first paint, so that what was remembered does not flash.

for (const name of ["theme", "chat"]) document.documentElement.dataset[name] = localStorage.getItem(name) ?? "";
document.documentElement.style.setProperty("--chat-width", localStorage.getItem("chat-width"));

// A tab keeps unsent messages, which are not for whoever signs in next.
{
  const { user } = document.documentElement.dataset;
  if (user && user !== (sessionStorage.getItem("user") ?? user)) sessionStorage.clear();
  if (user) sessionStorage.setItem("user", user);
}
