// Runs before the first paint, so that what was remembered does not flash.

for (const name of ["theme", "chat"]) document.documentElement.dataset[name] = localStorage.getItem(name) ?? "";
document.documentElement.style.setProperty("--chat-width", localStorage.getItem("chat-width"));
