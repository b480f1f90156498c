import pytest

from fleetaudit.config.lens_files import MAX_TREE_LENS_BYTES, MAX_TREE_LENSES, load_catalog
from fleetaudit.config.lenses import BUILT_IN, MAX_PATTERNS, Lens
from fleetaudit.errors import UsageError

LIBRARY = load_catalog()
LENSES = LIBRARY.lenses
MINIMAL = b"id: mine\nquestion: Why?\n"

SAMPLES = {
    "race": {
        "python": "with self._lock:",
        "typescript": "const user = await load(id);",
        "go": "go worker(jobs)",
        "rust": "let shared = Arc::new(state);",
        "java": "private static final SimpleDateFormat DAY;",
        "swift": "DispatchQueue.main.sync { redraw() }",
        "c": "pthread_join(id, NULL);",
    },
    "offline": {
        "python": "reply = requests.get(url)",
        "typescript": "fetch(url)",
        "go": "resp, err := client.Do(req)",
        "rust": "reqwest::get(url)",
        "kotlin": "val notes = api.listNotes()",
        "swift": "URLSession.shared.data(from: url)",
        "c": "n = recv(fd, buf, size, 0);",
    },
    "i18n": {
        "python": 'size = len(text.encode("utf-8"))',
        "typescript": "const short = title.slice(0, 40);",
        "go": "if unicode.IsUpper(first) {",
        "rust": "String::from_utf8(bytes)",
        "java": "name.toLowerCase().equals(other)",
        "swift": "let formatter = NumberFormatter()",
        "c": "if (isalpha(*at)) {",
    },
    "security": {
        "python": "subprocess.run(command, shell=True)",
        "typescript": "const id = req.params.id;",
        "go": 'db.Query("select name from users where id = " + id)',
        "rust": 'Command::new("sh")',
        "java": '@GetMapping("/orders/{id}")',
        "swift": "Keychain.save(value)",
        "c": "strcpy(name, given);",
    },
    "duplicate-handlers": {
        "python": "logger.addHandler(handler)",
        "typescript": "bus.on('saved', refresh);",
        "go": 'mux.HandleFunc("/", index)',
        "rust": "let rx = sender.subscribe();",
        "kotlin": "button.setOnClickListener { send() }",
        "swift": "center.addObserver(self, selector: action)",
        "cpp": "connect(button, &Button::clicked, this, &Form::send);",
    },
    "cache-migration": {
        "python": "@functools.lru_cache",
        "typescript": "localStorage.setItem(key, value);",
        "go": "c.cache[key] = value",
        "rust": "self.cache.insert(key, value);",
        "kotlin": "override fun onUpgrade(db: Db, old: Int, new: Int) {",
        "swift": "UserDefaults.standard.set(value, forKey: key)",
        "sql": "ALTER TABLE notes ADD body TEXT;",
    },
    "payload-parsing": {
        "python": "json.loads(body)",
        "typescript": "const user = JSON.parse(body) as User;",
        "go": 'Name string `json:"name"`',
        "rust": "#[derive(Deserialize)]",
        "java": "public static Header parseHeader(String line) throws IOException {",
        "swift": "struct User: Codable {",
        "c": "static int parse_header(const char *line)\n{",
    },
    "time-zones": {
        "python": "due = start + timedelta(days=365)",
        "typescript": "new Date(text)",
        "go": "next := t.AddDate(1, 0, 0)",
        "rust": "use chrono::Utc;",
        "java": "LocalDate.of(year, month, day)",
        "swift": "Calendar.current.startOfDay(for: now)",
        "c": "mktime(&parts);",
    },
    "embedded-web": {
        "python": 'return f"<div>{name}</div>"',
        "typescript": "node.innerHTML = text;",
        "go": "template.HTML(body)",
        "rust": "#[tauri::command]",
        "kotlin": 'view.addJavascriptInterface(bridge, "app")',
        "swift": "let view = WKWebView()",
    },
    "input-bounds": {
        "python": "return lines[-count:]",
        "typescript": "text.slice(start, end)",
        "go": "buf := make([]byte, n)",
        "rust": "&data[at..at + n]",
        "java": "if (name.length() > MAX_LENGTH) {",
        "swift": "items[i - 1]",
        "c": "memcpy(to, from, n);",
    },
    "uploads-files": {
        "python": 'out = open(path, "wb")',
        "typescript": "fs.renameSync(from, to);",
        "go": "f, err := os.Create(path)",
        "rust": "File::create(path)?",
        "java": "Files.move(from, to);",
        "swift": "try data.write(to: url)",
        "cpp": "std::ofstream out(path);",
    },
    "reentrancy-cancellation": {
        "python": "except asyncio.CancelledError:",
        "typescript": "setLoading(true);",
        "go": "case <-ctx.Done():",
        "rust": "tokio::select! {",
        "kotlin": "scope.launch { save() }",
        "swift": "Task { await send() }",
        "cpp": "for (auto& each : listeners_) each(event);",
    },
    "error-text": {
        "python": 'return {"detail": str(exc)}',
        "typescript": "show(error.message);",
        "go": 'fmt.Errorf("open %s: %v", path, err)',
        "rust": '#[error("no such user")]',
        "java": 'throw new IllegalStateException("No user " + id);',
        "swift": "label.text = error.localizedDescription",
        "c": 'perror("open");',
    },
    "money-numbers": {
        "python": "cents = int(total * 100)",
        "typescript": "total.toFixed(2)",
        "go": "account.Balance -= n",
        "rust": "a.saturating_sub(b)",
        "java": "new BigDecimal(0.1)",
        "swift": "let due = unitPrice * count",
        "c": "long n = lround(x);",
    },
    "resource-leaks": {
        "python": "connection = pool.acquire()",
        "typescript": "setInterval(poll, delay);",
        "go": "resp, err := http.Get(url)",
        "rust": "Box::into_raw(value)",
        "java": "var in = new FileInputStream(path);",
        "swift": "Timer.scheduledTimer(withTimeInterval: 1, repeats: true)",
        "c": "char *copy = malloc(n);",
    },
}

PLAIN_CODE = b"""
def process(block: Block) -> list[str]:  # type: ignore[return-value]
    # A small amount of work, done concisely for each task in the syntax tree.
    if not block.children:
        raise ValueError("empty block")
    return [child.name for child in block.children if child.is_private]

export function update(names: string[]): string { return names.map(upper).join(", "); }
func (s *Stack) Push(v int) error { s.items = append(s.items, v); return nil }
pub fn area(&self) -> u64 { self.width * self.height }
public static boolean validate(Shape shape) { return shape.sides() > 2; }
fun greet(name: String) = "Hello, $name"
var isEmpty: Bool { items.count == 0 }
from django.utils import timezone
row.modified = timezone.now()
static int sum(const int *xs, int n) { int t = 0; while (n--) t += xs[n]; return t; }
"""


def refusal(**sources):
    with pytest.raises(UsageError) as raised:
        load_catalog(**sources)
    return str(raised.value)


def team_lens(content):
    return load_catalog({"team/mine.yaml": content}).lenses["mine"]


def test_each_axis_has_its_lenses():
    def on(axis):
        return {lens.id for lens in LENSES.values() if lens.axis == axis}

    scheduled = {"siblings", "fix-interactions", "regression"}
    everywhere = {"crash", "data-loss", "silent-failure", "lifecycle"}
    assert on("domain") == {"domain"}
    assert on("failure") == everywhere | {"race", "offline", "i18n"}
    assert on("family") == scheduled | {"untouched", "performance"}
    assert on("specialist") == SAMPLES.keys() - {"race", "offline", "i18n"}
    assert {lens.id for lens in LENSES.values() if lens.scheduled} == scheduled
    assert {lens.id for lens in LENSES.values() if lens.blank_comments} == {"untouched"}


def test_the_questions_come_in_order():
    assert [(q.id, q.blank_comments, q.reproduces) for q in LIBRARY.questions] == [
        ("correctness", False, False),
        ("reproducibility", True, True),
        ("impact", False, False),
    ]
    for question in LIBRARY.questions:
        assert f"The claim is refuted when:\n- {question.refuted_when[0]}" in question.brief()


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
def test_a_built_in_lens_is_whole_and_short(lens):
    assert lens.origin == BUILT_IN
    assert lens.counts and lens.does_not_count and lens.how_it_hides and lens.retire_when
    assert len(lens.brief()) < 1_750  # about 400 tokens, billed on every call


@pytest.mark.parametrize("name", SAMPLES)
def test_triggers_match_across_languages(name):
    missed = [
        language
        for language, code in SAMPLES[name].items()
        if not LENSES[name].applies_to(code.encode(), ["sample"], [language])
    ]
    assert missed == []


def test_plain_code_gets_only_the_lenses_without_triggers():
    applied = {name for name, lens in LENSES.items() if lens.applies_to(PLAIN_CODE, [], [])}
    assert applied == LENSES.keys() - SAMPLES.keys()


def test_every_kind_of_trigger_that_is_given_must_match():
    lens = team_lens(MINIMAL + b"triggers: {patterns: [x, ^tenant], languages: Go, paths: api/}")
    assert lens.applies_to(b"a\nTENANT", ["main.go", "api/a.go"], ["c", "go"])
    assert not lens.applies_to(b"a tenant", ["api/a.go"], ["go"])
    assert not lens.applies_to(b"tenant", ["web/a.go"], ["go"])
    assert not lens.applies_to(b"tenant", ["api/a.py"], ["python"])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"id: mine", "question: Field required"),
        (b"id: My Lens\nquestion: Why?", "id: use up to 48 lower-case"),
        (MINIMAL + b"axis: sideways", "axis: Input should be 'domain'"),
        (MINIMAL + b"count: [a]", "count: unknown field. Use: id, axis"),
        (MINIMAL + b"counts:\n- a\n- note: b", "counts, item 2: expected text"),
        (MINIMAL + b"counts: {a: b}", "counts: expected a list"),
        (MINIMAL + b"counts: a\ncounts: b", "line 4: not valid YAML: counts is given twice"),
        (MINIMAL + b"triggers: [a]", "triggers: expected one or more of: patterns"),
        (MINIMAL + b"triggers: {path: a}", "triggers.path: unknown field. Use: patterns"),
        (MINIMAL + b"triggers: {patterns: '(?=a)'}", "triggers.patterns, item 1: not an RE2"),
        (MINIMAL + rb"triggers: {patterns: '\pL{50}'}", "triggers.patterns, item 1: the pattern"),
        (
            MINIMAL + b"triggers:\n patterns:\n" + b" - a\n" * (MAX_PATTERNS + 1),
            f"triggers.patterns: a lens may have {MAX_PATTERNS}",
        ),
        (MINIMAL + b"triggers: {paths: '[z-a]'}", "triggers.paths: not gitignore-style"),
        (MINIMAL + b"retire_after_reads: 0", "retire_after_reads: Input should be greater"),
        (MINIMAL + b"retire_when: 2030-02-30", "a value is not valid YAML"),
        (MINIMAL + b"origin: built-in", "origin: a file cannot set this field"),
        (MINIMAL + b"scheduled: true", "scheduled: nothing schedules mine"),
        (b"id: &a mine\nquestion: *a", "line 2: not valid YAML: aliases are not allowed"),
        (b"id: !!python/name:str", "line 1: not valid YAML"),
        (b"id: caf\xe9 au lait", "not readable as text"),
        (b"", "expected fields"),
    ],
)
@pytest.mark.parametrize("source", ["team_files", "tree_files"])
def test_a_bad_file_is_named_with_its_field(source, content, expected):
    assert refusal(**{source: {"x/bad.yaml": content}}).startswith(f"x/bad.yaml: {expected}")


def test_two_team_files_cannot_share_an_id():
    message = refusal(team_files={"a.yaml": MINIMAL, "b.yaml": MINIMAL})
    assert message.startswith("b.yaml: id: a.yaml also defines mine")


def test_a_replacement_keeps_its_place_in_the_audit():
    lens = load_catalog({"r.yaml": b"id: regression\nquestion: Why?"}).lenses["regression"]
    assert (lens.axis, lens.scheduled, lens.brief()) == ("family", True, "Why?")


def test_a_team_question_follows_the_built_in_ones():
    library = load_catalog({"team/questions/mine.yaml": MINIMAL})
    assert [question.id for question in library.questions][2:] == ["impact", "mine"]
    assert "mine" not in library.lenses


def test_the_audited_tree_may_add_lenses_up_to_the_limit():
    files = {f"{n}.yaml": b"id: own-%d\nquestion: Why?" % n for n in range(MAX_TREE_LENSES)}
    assert len(load_catalog(tree_files=files).lenses) == len(LENSES) + MAX_TREE_LENSES
    assert f"may have {MAX_TREE_LENSES}" in refusal(tree_files=files | {"more.yaml": MINIMAL})


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.yaml", b"id: security\nquestion: Why?", "may not replace a lens"),
        ("a.yaml", MINIMAL, "may not replace a lens"),
        ("questions/a.yaml", MINIMAL, "may not set the verifiers' questions"),
        ("a.yaml", b"#" * (MAX_TREE_LENS_BYTES + 1), "Shorten it"),
    ],
    ids=["built-in", "team", "question", "size"],
)
def test_the_audited_tree_is_untrusted(name, content, expected):
    message = refusal(team_files={"team.yaml": MINIMAL}, tree_files={name: content})
    assert message.startswith(f"{name}: ")
    assert expected in message


def test_lenses_are_skipped_by_id():
    assert load_catalog(without=["i18n"]).lenses.keys() == LENSES.keys() - {"i18n"}
    assert refusal(without=["i81n"]).startswith("No lens is named i81n. Choose from: ")


def test_a_printed_lens_loads_as_the_same_lens():
    printed = [*LENSES.values(), Lens(id="invented", axis="free", question="Où: *ça*?")]
    loaded = load_catalog({lens.id: lens.to_yaml().encode() for lens in printed}).lenses
    for lens in printed:
        assert loaded[lens.id] == lens.model_copy(update={"origin": lens.id})


def test_rewording_costs_a_new_read_except_for_a_built_in_lens():
    def changes(lens, **update):
        return lens.model_copy(update=update).digest != lens.digest

    assert not changes(LENSES["crash"], question="Reworded?")
    assert changes(LENSES["crash"], revision=LENSES["crash"].revision + 1)
    assert changes(team_lens(MINIMAL), question="Reworded?")
    assert not changes(team_lens(MINIMAL), retire_when="Soon.", origin="moved.yaml")
