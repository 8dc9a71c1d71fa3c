// Runs in a page. Gives what a person would see there as text, with a ref for each link and control.
({ attribute, next, longest }) => {
  const MOST_OPTIONS = 50;
  const LONGEST_NAME = 500;
  const UNREAD = "script, style, noscript, template, iframe, svg, canvas, video, audio";
  const ROLES = ["button", "link", "checkbox", "radio", "switch", "tab", "option", "menuitem", "combobox", "textbox"];
  const tidy = (text, most = 200) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, most);
  const isBox = (element) => element?.matches("input[type=checkbox], input[type=radio]");
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

  // The number lives in a property, which a cloned element does not inherit, and lasts from one reading to the next.
  const refOf = (element) => {
    element.setAttribute(attribute, (element[attribute] ??= next++));
    return element[attribute];
  };

  const kindOf = (element, style) => {
    if (element.matches("input")) return /^(submit|button|reset|image)$/.test(element.type) ? "button" : element.type;
    if (element.matches("select, textarea, button")) return element.localName;
    // Any other scheme, such as mailto, would start a program.
    if (element.matches("a[href]")) return /^(https?|javascript):/.test(element.href) && "link";
    if (element.isContentEditable) return "textarea";
    // A styled check box is often a hidden one, which is worked through its label.
    if (element.matches("label")) return isBox(element.control) && !isShown(element.control) && element.control.type;
    if (ROLES.includes(element.role) && !element.querySelector("input, select")) return element.role;
    const invites = element.matches("summary, [onclick]") || (style.cursor === "pointer" && !element.closest("a, label"));
    const holdsControl = invites && element.querySelector("a, button, input, select, textarea");
    return invites && !holdsControl && tidy(element.textContent, LONGEST_NAME).length < LONGEST_NAME && "button";
  };

  const nameOf = (element) => {
    const namers = element.ariaLabelledByElements ?? element.labels ?? [];
    const content = element.matches("select, textarea") || element.isContentEditable ? "" : element.innerText;
    const names = [
      element.ariaLabel,
      element.matches("button") ? "" : [...namers].map(ownText).join(" "),
      element.matches("[type=submit], [type=button], [type=reset]") ? content || element.value || element.type : content,
      element.shadowRoot?.textContent,
      element.matches("button, a") ? slottedText(element) : "",
      ...["placeholder", "title", "alt", "name"].map((name) => element.getAttribute(name)),
      element.querySelector("img")?.alt,
    ];
    return names.map((name) => tidy(name, LONGEST_NAME)).find(Boolean) ?? "";
  };
  const ownText = (label) =>
    [...label.childNodes].map((node) => (node.matches?.("select, textarea") ? "" : node.textContent)).join("");
  const slottedText = (element) => element.querySelector("slot")?.assignedNodes().map((node) => node.textContent).join("");

  const stateOf = (element, kind) => {
    if (kind === "link") return /^https?:/.test(element.href) ? `<${element.href.slice(0, 2000)}>` : "";
    if (kind === "select") {
      const labels = (options) => [...options].slice(0, MOST_OPTIONS).map((option) => tidy(option.label)).join(" | ");
      const more = element.length > MOST_OPTIONS ? ` and ${element.length - MOST_OPTIONS} more` : "";
      return `= "${labels(element.selectedOptions)}" of ${labels(element.options)}${more}`;
    }
    if ((element.control ?? element).checked || element.ariaChecked === "true") return "(checked)";
    if (kind === "password") return element.value ? "(filled)" : "";
    const value = element.isContentEditable ? element.innerText : element.value;
    return value && !/button|checkbox|radio/.test(kind) ? `= "${tidy(String(value), 2000)}"` : "";
  };

  const control = (element, kind) => {
    const faults = [element.disabled && "(disabled)", element.required && "(required)"];
    if (element.matches(":user-invalid")) faults.push(`(${element.validationMessage})`);
    const parts = [refOf(element), `${kind}:`, nameOf(element), stateOf(element, kind), ...faults];
    return ` [${parts.filter(Boolean).join(" ")}] `;
  };

  const childrenOf = (element) => {
    if (element.matches("details:not([open])")) return element.querySelectorAll(":scope > summary");
    const assigned = element.assignedNodes?.() ?? [];
    return assigned.length ? assigned : (element.shadowRoot ?? element).childNodes;
  };

  let text = "";
  const walk = (element) => {
    const style = getComputedStyle(element);
    if (text.length > longest || style.display === "none" || element.matches(UNREAD)) return;
    const visible = style.visibility === "visible";
    const isCell = style.display === "table-cell";
    const edge = element.matches("br") || !(isCell || /^(inline|contents)/.test(style.display)) ? "\n" : "";
    text += isCell && element.previousElementSibling ? " | " : edge;
    const kind = visible && kindOf(element, style);
    if (kind) {
      text += control(element, kind);
    } else {
      if (/^h[1-6]$/.test(element.localName)) text += `${"#".repeat(element.localName[1])} `;
      if (visible && element.matches("img") && element.alt) text += ` (image: ${tidy(element.alt)}) `;
      // A label's words are given with its control.
      const speaks = visible && !(element.matches("label") && element.control && isShown(element.control));
      for (const child of childrenOf(element)) {
        if (child.nodeType === Node.ELEMENT_NODE) walk(child);
        if (child.nodeType !== Node.TEXT_NODE || !speaks) continue;
        // No-break spaces carry the indentation of code through the tidying below.
        text += style.whiteSpace.startsWith("pre") ? child.data.replaceAll(" ", "\xa0") : child.data.replace(/\s+/g, " ");
      }
      if (visible && element.matches("a[href^='mailto:'], a[href^='tel:']")) text += ` <${tidy(element.href)}>`;
    }
    text += edge;
  };

  if (document.documentElement) walk(document.body ?? document.documentElement);
  const lines = text.slice(0, longest + 1000).split("\n").map((line) => line.replace(/ +/g, " ").replace(/^ | $/g, ""));
  return [lines.filter((line) => line.trim()).join("\n").replaceAll("\xa0", " "), next];
}
