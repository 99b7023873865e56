// Sends the form of try.html, and shows the answer. Whatever a model or a user wrote goes into
// the page only as text: nothing here parses HTML.

const form = document.querySelector("form");
const fields = form.elements;
const { model } = form.dataset;
const [answer, error, state, stop] = ["answer", "error", "state", "stop"].map((id) => document.getElementById(id));
const named = `?model=${encodeURIComponent(model)}`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const lines = () => fields.lines.value.split("\n").filter((line) => line.trim());

function ranking(pairs) {
  const items = pairs
    .sort((a, b) => b[1] - a[1])
    .map(([text, score]) => element("li", {}, element("meter", { value: score, ariaHidden: true }), `${score.toFixed(3)} ${text}`));
  return element("ol", {}, ...items);
}

const labelled = (labels) => ranking(labels.slice(0, 10).map(({ label, score }) => [label, score]));

// The server's offsets count characters, and a string's count UTF-16 units.
function highlighted(text, spans) {
  const characters = [...text];
  const paragraph = element("p", { className: "text" });
  let next = 0;
  for (const { start, end, entity_group: label, score } of spans) {
    const mark = element("mark", {}, characters.slice(start, end).join(""), element("small", {}, label ?? score.toFixed(2)));
    paragraph.append(characters.slice(next, start).join(""), mark);
    next = end;
  }
  paragraph.append(characters.slice(next).join(""));
  return paragraph;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the answer was cut off");
    const parts = (rest + value).split("\n\n");
    rest = parts.pop();
    for (const part of parts) {
      if (part === "data: [DONE]") return;
      const event = JSON.parse(part.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}

const history = [];

async function converse(response, { json }) {
  const turn = (who, text) => answer.appendChild(element("div", {}, element("b", {}, who), element("p", { className: "text" }, text))).lastChild;
  turn("You", json.prompt ?? json.messages.at(-1).content);
  const reply = turn(model, "");
  fields.text.value = "";
  try {
    for await (const { choices } of events(response)) reply.append(choices[0].text ?? choices[0].delta.content ?? "");
  } finally {
    if (json.messages) history.push(json.messages.at(-1), { role: "assistant", content: reply.textContent });
  }
}

// A job has a request, and either draws the JSON that answers it or reads a stream.
// A request has a path, and one of json, text and file.
const upload = () => ({ path: named, file: fields.file.files[0] ?? { name: "FILE" } });
const jobs = {
  generate: {
    request: () =>
      fields.plain.checked
        ? { path: "v1/completions", json: { model, prompt: fields.text.value, max_tokens: 64, stream: true } }
        : { path: "v1/chat/completions", json: { model, messages: [...history, { role: "user", content: fields.text.value }], stream: true } },
    read: converse,
  },
  embed: {
    request: () => ({ path: "v1/embeddings", json: { model, input: [fields.query.value, ...lines()] } }),
    draw: ({ data: [first, ...rest] }, { input }) =>
      ranking(rest.map(({ index, embedding }) => [input[index], embedding.reduce((sum, x, i) => sum + x * first.embedding[i], 0)])),
  },
  rerank: {
    request: () => ({ path: "v1/rerank", json: { model, query: fields.query.value, documents: lines() } }),
    draw: ({ results }, { documents }) => ranking(results.map((result) => [documents[result.index], result.relevance_score])),
  },
  classify: { request: () => ({ path: "predict", json: { model, inputs: fields.text.value } }), draw: labelled },
  "zero-shot": {
    request: () => ({ path: named, json: { inputs: fields.text.value, parameters: { candidate_labels: lines() } } }),
    draw: labelled,
  },
  entities: {
    request: () => ({ path: named, json: { inputs: fields.text.value } }),
    draw: (spans, { inputs }) => highlighted(inputs, spans),
  },
  answer: {
    request: () => ({ path: named, json: { inputs: { question: fields.query.value, context: fields.text.value } } }),
    draw: (span, { inputs }) => highlighted(inputs.context, [span]),
  },
  "classify-picture": { request: upload, draw: labelled },
  "embed-picture": { request: upload, draw: ([vector]) => element("pre", { tabIndex: 0 }, vector.join(", ")) },
  "zero-shot-picture": {
    request: () => ({ ...upload(), path: named + lines().map((label) => `&candidate_labels=${encodeURIComponent(label)}`).join("") }),
    draw: labelled,
  },
  transcribe: { request: upload, draw: ({ text }) => element("p", { className: "text" }, text) },
  tensors: {
    request: () => ({ path: `v2/models/${encodeURIComponent(model)}/infer`, text: fields.text.value }),
    draw: ({ outputs }) => element("pre", { tabIndex: 0 }, outputs.map((output) => JSON.stringify(output)).join("\n\n")),
  },
};
const job = jobs[form.dataset.job];

function currentRequest() {
  const request = job.request();
  return { text: JSON.stringify(request.json), ...request, url: new URL(`./${request.path}`, location.origin + location.pathname).href };
}

const forShell = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const forGo = (text) => (/[`\r\0\ufeff]/.test(text) ? JSON.stringify(text).replaceAll("\ufeff", "\\ufeff") : `\`${text}\``);

function asCurl({ url, text, file }) {
  const token = fields.token ? [`-H "Authorization: Bearer $TOKEN"`] : [];
  const body = file ? [`--data-binary ${forShell(`@./${file.name}`)}`] : ["-H 'Content-Type: application/json'", `--data-raw ${forShell(text)}`];
  return [`curl -N ${forShell(url)}`, ...token, ...body].join(" \\\n  ");
}

function asGo({ url, text, file }) {
  const check = ["if err != nil {", "\tlog.Fatal(err)", "}"];
  const imports = ["io", "log", "net/http", "os", ...(file ? [] : ["strings"])];
  const statements = [
    ...(file ? [`body, err := os.Open(${forGo(file.name)})`, ...check] : [`body := strings.NewReader(${forGo(text)})`]),
    `request, err := http.NewRequest("POST", ${JSON.stringify(url)}, body)`,
    ...check,
    ...(fields.token ? [`request.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))`] : []),
    "response, err := http.DefaultClient.Do(request)",
    ...check,
    "defer response.Body.Close()",
    "io.Copy(os.Stdout, response.Body)",
  ];
  return `package main\n\nimport (\n${imports.map((name) => `\t"${name}"\n`).join("")})\n\nfunc main() {\n\t${statements.join("\n\t")}\n}\n`;
}

function showCode() {
  const request = currentRequest();
  document.getElementById("curl").textContent = asCurl(request);
  document.getElementById("go").textContent = asGo(request);
}

let underWay;

async function send() {
  const request = currentRequest();
  const started = performance.now();
  showCode();
  const headers = fields.token ? { Authorization: `Bearer ${fields.token.value.trim()}` } : {};
  const response = await fetch(request.url, { method: "POST", headers, body: request.file ?? request.text, signal: underWay.signal });
  if (!response.ok) {
    const { error } = await response.json();
    throw new Error(error.message ?? error);
  }
  if (job.read) await job.read(response, request);
  else answer.replaceChildren(job.draw(await response.json(), request.json));
  return `Done in ${Math.round(performance.now() - started)} ms`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (underWay) return;
  underWay = new AbortController();
  [error.textContent, state.textContent, stop.disabled] = ["", "Working…", false];
  if (!job.read) answer.replaceChildren();
  try {
    state.textContent = await send();
  } catch (failure) {
    [state.textContent, error.textContent] = underWay.signal.aborted ? ["Stopped", ""] : ["", failure.message];
  }
  [underWay, stop.disabled] = [undefined, true];
});
stop.addEventListener("click", () => underWay?.abort());
form.addEventListener("input", showCode);

// Enter sends a chat's message, and with Ctrl or Cmd any form.
form.addEventListener("keydown", (event) => {
  const sends = event.ctrlKey || event.metaKey || (job.read && event.target === fields.text && !event.shiftKey);
  if (event.key === "Enter" && sends && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
});

if (fields.file) {
  fields.file.addEventListener("change", () => form.requestSubmit());
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    fields.file.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}

if (job === jobs.tensors) {
  const { inputs = [] } = await (await fetch(new URL(`v2/models/${encodeURIComponent(model)}`, location.origin + location.pathname))).json();
  const samples = inputs.map(({ name, datatype, shape }) => {
    const sizes = shape.map((size) => (size < 0 ? 1 : size));
    const data = Array(sizes.reduce((a, b) => a * b, 1)).fill({ BYTES: "A short text.", BOOL: false }[datatype] ?? 0);
    return `  ${JSON.stringify({ name, datatype, shape: sizes, data })}`;
  });
  fields.text.value = `{"inputs": [\n${samples.join(",\n")}\n]}`;
}
showCode();
