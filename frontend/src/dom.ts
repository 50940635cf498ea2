// Short ways to make and find a page's elements.

export function add<Tag extends keyof HTMLElementTagNameMap>(parent: Element, tag: Tag, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

export const one = <Kind extends HTMLElement = HTMLElement>(selector: string) =>
  document.querySelector<Kind>(selector)!;

export const all = <Kind extends HTMLElement = HTMLElement>(selector: string) => [
  ...document.querySelectorAll<Kind>(selector),
];

/** Act on a click on any element, present or future, that has the attribute `data-<name>`. */
export function onClick(name: string, act: (value: string, element: HTMLElement) => void): void {
  document.addEventListener("click", ({ target }) => {
    const element = (target as Element).closest<HTMLElement>(`[data-${name}]`);
    if (element && !element.matches(":disabled")) act(element.getAttribute(`data-${name}`)!, element);
  });
}

/** Of the buttons with `data-<name>`, show as pressed the one that has this value. */
export function press(name: string, value: string): void {
  for (const button of all(`[data-${name}]`))
    button.setAttribute("aria-pressed", String(button.getAttribute(`data-${name}`) === value));
}

export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}
