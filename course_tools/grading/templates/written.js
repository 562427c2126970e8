// A field shows the newer of two entries, each { value, time }: the one written into this page, and a draft typed
// here. Browsers may lose or block localStorage, so drafts are also in the tab's history entry, which a reload keeps,
// and leaving the page downloads those that are in no file yet.
const drafts = { ...history.state?.drafts };
const tolerating = action => { try { return action(); } catch { return null; } };

function stored(key) {
  const draft = tolerating(() => JSON.parse(localStorage.getItem(`${key}-dated`)));
  const undated = tolerating(() => localStorage.getItem(key));  // format 1 of this page
  return draft ?? (undated ? { value: undated, time: 1, inAFile: true } : null);
}

function keep(keys) {
  tolerating(() => history.replaceState({ drafts }, ""));
  for (const key of keys.filter(key => !(stored(key)?.time > drafts[key].time))) {  // another tab's may be newer
    tolerating(() => localStorage.setItem(`${key}-dated`, JSON.stringify(drafts[key])));
  }
}

class Field {
  constructor(element, kind, answer) {
    Object.assign(this, { element, kind, key: `course-${kind}-${answer}` });
    const { time } = element.dataset;
    this.given = { value: element.defaultValue, time: time === "" ? -1 : Number(time) };
    const other = stored(this.key);
    if (other && other.time > (drafts[this.key]?.time ?? -1)) drafts[this.key] = other;
    element.value = this.shown.value;
  }
  get draft() { return drafts[this.key]?.undone ? undefined : drafts[this.key]; }
  get shown() { return this.draft?.time > this.given.time ? this.draft : this.given; }
  get counted() { return this.element.validity.valid ? this.shown : this.given; }
  get pending() { return this.counted === this.draft && !this.draft.downloaded; }

  text(entry) { return this.kind === "mark" ? entry.value.trim().replace(",", ".") : entry.value.trim(); }

  type() {
    const { value } = this.element, before = drafts[this.key];
    // Later than all that this marker has seen, whatever the clock says.
    const time = Math.max(Date.now(), this.given.time + 1, (before?.time ?? 0) + 1);
    // A slip that is typed back before any file has it must not overrule another marker.
    const undone = value === this.given.value && !before?.inAFile;
    drafts[this.key] = { value, time, undone, inAFile: before?.inAFile };
    keep([this.key]);
  }

  get conflict() {
    if (!this.draft || this.given.time <= 0 || !this.element.validity.valid) return "";
    const [mine, theirs] = [this.draft, this.given].map(entry => this.text(entry));
    if (mine === theirs || (this.kind === "mark" && mine && theirs && Number(mine) === Number(theirs))) return "";
    const quoted = text => !text ? "a blank" : this.kind === "mark" ? text : `“${text}”`;
    return this.shown === this.draft
      ? `Your ${this.kind} is newer, and replaces ${quoted(theirs)}. `
      : `You entered ${quoted(mine)} here, but this ${this.kind} is newer, and stands. Type to change it. `;
  }
}

const cards = [...document.querySelectorAll("article")].map(card => ({
  card,
  mark: new Field(card.querySelector("input"), "mark", card.dataset.key),
  comment: new Field(card.querySelector("textarea"), "comment", card.dataset.key),
}));
const fields = cards.flatMap(({ mark, comment }) => [mark, comment]);

function refresh({ card, mark, comment }) {
  const text = mark.text(mark.shown), { max } = mark.element.dataset;
  const valid = text === "" || (/^(\d+\.?\d*|\.\d+)$/.test(text) && Number(text) <= Number(max));
  mark.element.setCustomValidity(valid ? "" : `Give a mark from 0 to ${Number(max)}.`);
  card.classList.toggle("marked", valid && text !== "");
  card.querySelector(".conflict").textContent = mark.conflict + comment.conflict;
}

function tally() {
  const pending = cards.filter(({ mark, comment }) => mark.pending || comment.pending).length;
  const overruled = fields.filter(field => field.conflict && field.shown === field.given).length;
  document.querySelector("output").value = [
    `${document.querySelectorAll(".marked").length} of ${cards.length} marked`,
    ...(pending ? [`${pending} not downloaded`] : []),
    ...(overruled ? [`${overruled} changed by others`] : []),
  ].join(" · ");
}

const asText = text => `"${text.replace(/(^|;)(?=[\s"]*[=+\-@])/g, "$1'").replaceAll('"', '""')}"`;
const asTime = ({ time }) => time < 0 ? "" : `t${time}`;

function download(askedFor) {
  const header = "\ufeffsubmission,chapter,question,marks,max_marks,format,comment,student,key,marked_at,commented_at";
  const rows = cards.map(({ card: { dataset: about }, mark, comment }) => [
    asText(about.submission), about.chapter, about.question, mark.text(mark.counted), Number(mark.element.dataset.max),
    FORMAT, asText(comment.text(comment.counted)), asText(about.student), about.answers,
    asTime(mark.counted), asTime(comment.counted),
  ].join());
  const href = URL.createObjectURL(new Blob([[header, ...rows, ""].join("\r\n")], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: FILE }).click();
  const saved = fields.filter(field => field.pending);
  for (const { draft } of saved) Object.assign(draft, { inAFile: true, downloaded: askedFor });
  keep(saved.map(field => field.key));
  tally();
}

document.querySelector("button").onclick = () => {
  if (cards.every(({ mark }) => mark.element.reportValidity())) download(true);
};

addEventListener("beforeunload", event => {
  if (!fields.some(field => field.pending)) return;
  download(false);
  event.preventDefault();  // the browser asks before leaving, in case it has blocked that download
});

for (const one of cards) {
  for (const field of [one.mark, one.comment]) field.element.oninput = () => { field.type(); refresh(one); tally(); };
  refresh(one);
}
tally();
