// Small helpers that the page's parts share.

export const element = (id) => document.getElementById(id);
export const now = () => performance.now() / 1000;
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Screen readers announce every write to a live region, changed or not.
export function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

export function duration(seconds) {
  return seconds < 100 ? `${Math.max(Math.round(seconds), 1)} s` : `${Math.floor(seconds / 60)} min`;
}

// A colour of the present theme, for drawing on a canvas.
export const themed = (name) => getComputedStyle(document.body).getPropertyValue(name);
