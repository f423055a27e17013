// A place to drop a file. It is the label of a real file input, which is what keyboards and phones use.

export class DropZone {
  file = null;

  constructor(label, onFile, role = "") {
    Object.assign(this, { label, onFile, role });
    const input = label.querySelector("input");
    input.addEventListener("change", () => {
      if (input.files.length) this.take(input.files[0]);
      input.value = "";
    });
    // Once filled, the label is small, so the whole stage takes drops unless it is shared.
    const target = label.parentElement.matches(".stage") ? label.parentElement : label;
    target.addEventListener("dragover", () => label.classList.add("over"));
    target.addEventListener("dragleave", () => label.classList.remove("over"));
    target.addEventListener("drop", ({ dataTransfer }) => {
      label.classList.remove("over");
      if (dataTransfer.files.length) this.take(dataTransfer.files[0]);
    });
  }

  take(file) {
    this.file = file;
    this.label.classList.add("filled");
    this.label.querySelector("strong").textContent = this.role + file.name;
    this.label.querySelector("span").textContent = "Change";
    this.onFile(file);
  }
}

// Left to itself, the browser would leave the page to show a dropped file.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
