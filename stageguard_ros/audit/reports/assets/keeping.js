// Keeping a person's work: in the browser's storage, and as a CSV file.

// A browser may forbid storage, or have filled it. `write` says whether it worked.
function browserStore(kind, key) {
  return {
    read() {
      try { return JSON.parse(window[kind].getItem(key)); } catch { return null; }
    },
    write(value) {
      try {
        if (value === null) window[kind].removeItem(key);
        else window[kind].setItem(key, JSON.stringify(value));
        return true;
      } catch { return false; }
    },
    // Another tab wrote it, or this page came back from the browser's history.
    watch(action) {
      window.addEventListener("storage", (event) => event.key === key && action());
      window.addEventListener("pageshow", (event) => event.persisted && action());
    },
  };
}

function csvCell(value) {
  // A spreadsheet would run text that starts like a formula.
  const text = typeof value === "string" && /^\s*[=+\-@]/.test(value) ? `'${value}` : String(value ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvText(columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  return (/[^\0-\x7f]/.test(text) ? "\ufeff" : "") + text; // Without the mark Excel misreads it.
}

// A page never learns whether its download was kept or cancelled, so only the user can call it saved.
function download(name, text, kept) {
  el("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: name }).click();
  return [`Asked the browser to save ${name}. It counts as unsaved until you say: `, button("I have the file", kept)];
}
