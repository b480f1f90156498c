# For each package, the first runner that fits is used.
- &unittest
  id: django
  language: python
  suffixes: [.py]
  manifests: [manage.py]
  tests: [test*.py]
  test_name: def (test\w*)
  path: "{beside}/test_{stem}_{tag}.py"
  command: [python, manage.py, test, "{options}", "{dotted}"]
  suite: [python, manage.py, test, "{options}"]
  reporting: [--noinput]
  hints: DJANGO_SETTINGS_MODULE=[\w.]+|--settings[= ][\w.]+
  environment: &python_environment
    PYTHONPYCACHEPREFIX: "{cache}"
    PYTHONHASHSEED: "0"
    OMP_NUM_THREADS: "1"
    OPENBLAS_NUM_THREADS: "1"
    PYTHONPATH: "{harness}/unittest_report:{package}/src"
    FLEETAUDIT_CASES: "{out}/report.jsonl"
  report: lines
  assertion: '(?m)^AssertionError\b'
  instructions: |
    Write a Django test module with one TestCase and two methods: test_{tag}_control and
    test_{tag}_trigger.

- id: pytest
  language: python
  suffixes: [.py]
  manifests: [pyproject.toml, pytest.ini, pytest.toml, tox.ini, setup.cfg, setup.py, requirements*.txt]
  sign: pytest|(?m:^(async )?def test_)
  preferred: pytest[-_]django|DJANGO_SETTINGS_MODULE
  tests: [test_*.py, "*_test.py"]
  test_name: def (test\w*)
  path: "{beside}/test_{stem}_{tag}{ending}"
  command: [python, -m, pytest, "{options}", "{file}"]
  suite: [python, -m, pytest, "{options}", --continue-on-collection-errors, --maxfail=0]
  reporting: ["--junitxml={out}/report.xml", --tb=native, -q, -o, junit_logging=all, -o, junit_family=xunit1]
  extras:
    --no-cov: addopts[^\]]*?--cov\b
    --numprocesses=0: addopts[^\]]*?(--numprocesses|[\s"'=]-n)
  hints: DJANGO_SETTINGS_MODULE=[\w.]+|--ds[= ][\w.]+
  warm: [python, -m, pytest, "{options}", --collect-only, -q]
  environment:
    <<: *python_environment
    PYTHONPATH: "{package}/src"
  report: junit
  assertion: '(?m)^(AssertionError|Failed: DID NOT)\b'
  instructions: |
    Write a pytest file with two tests, as functions or in a class: test_{tag}_control and
    test_{tag}_trigger. Do not parametrize them.

- <<: *unittest
  id: unittest
  manifests: [pyproject.toml, setup.cfg, setup.py, requirements*.txt]
  sign: \bunittest\b
  command: [python, -m, unittest, "{options}", "{file}"]
  suite: [python, -m, unittest, "{options}", "{files}"]
  reporting: []
  hints: null
  instructions: |
    Write a unittest module with one TestCase and two methods: test_{tag}_control and
    test_{tag}_trigger.

- &node
  id: vitest
  language: node
  suffixes: [.js, .mjs, .cjs, .jsx, .ts, .tsx, .mts, .cts, .vue, .svelte]
  manifests: [package.json]
  sign: '"vitest"|["'']vitest["'']'
  tests: ["*.test.*", "*.spec.*", "**/test/**/*.[jt]s", "**/test/**/*.[cm][jt]s", "**/__tests__/**"]
  test_name: \b(?:it|test)\(\s*["'`]([^"'`\\$]+)["'`]
  path: "{beside}/{stem}-{tag}{ending}"
  launcher: npx
  command: [vitest, run, "{options}", "{file}"]
  suite: [vitest, run, "{options}"]
  reporting: [--reporter=json, "--outputFile={out}/report.json", --coverage.enabled=false]
  options: [[], [--configLoader, runner]] # the second writes nothing in node_modules
  hints: &node_hints
    \b(TZ|NODE_ENV|NODE_OPTIONS)=[\w=/.-]+|--(config|require|import|loader|file|ui|env)[= ][\w@/.-]+|(?<= )-[cr] [\w@/.-]+
  environment:
    NODE_OPTIONS: --require={harness}/node_mark.cjs
    FLEETAUDIT_MARKS: "{out}/marks"
    CI: "true" # or snapshots would be written, and pass
    GOMAXPROCS: "2" # esbuild's threads
  report: jest
  assertion: '\AAssertionError|\AError: (promise (resolved|rejected)|expect\()'
  instructions: &node_instructions |
    Write a test file with two tests, titled exactly "{tag} control" and "{tag} trigger", each
    with its function written in place, in braces.

- <<: *node
  id: jest
  sign: '"jest"|@jest/globals'
  command: [jest, "{options}", --runTestsByPath, "{file}"]
  suite: [jest, "{options}"]
  reporting: [--json, "--outputFile={out}/report.json", --coverage=false, --runInBand, --forceExit, "--cacheDirectory={cache}"]
  options: [[], [NODE_OPTIONS=--experimental-vm-modules]]
  assertion: '\A(Error: )?(expect\(|assert[.(])|\AAssertionError'

- <<: *node
  id: mocha
  sign: '"mocha"'
  command: [mocha, "{options}", --fgrep, "{name}", "{file}"]
  suite: [mocha, "{options}", "{files}"]
  reporting: [--reporter=json, "--reporter-option=output={out}/report.json", --exit]
  options: [[]]
  report: mocha
  assertion: '\AAssert(ion)?Error'

- <<: *node
  id: node-test
  sign: node:test|node\b[^"]* --test
  launcher: ""
  command: [node, "{options}", --test, "{reporting}", "{file}"]
  suite: [node, "{options}", --test, "{reporting}", "{files}"]
  reporting: ["--test-reporter={harness}/node_reporter.mjs", "--test-reporter-destination={out}/report.jsonl"]
  options: [[], [--import, tsx]]
  report: lines
  assertion: '\AAssertionError'

- id: go-test
  language: go
  suffixes: [.go]
  manifests: [go.mod]
  tests: ["*_test.go"]
  test_name: func (Test\w*)\(\w+ \*testing\.T\)
  blank: |
    package {namespace}
    import "testing"
    func Test_{tag}(t *testing.T) {}
  path: "{folder}/{stem}_{tag}_test.go"
  command: [go, test, "{options}", -run, "{name}", "./{folder}"]
  suite: [go, test, "{options}", ./...]
  reporting: [-json, -count=1, -vet=off]
  hints: -tags[= ][\w,]+
  warm: [go, list, "{options}", -e, -export, -deps, -test, -f, "", ./...]
  environment:
    GOCACHE: "{cache}"
    GOPROXY: "off"
    GOFLAGS: -buildvcs=false
  report: go
  report_files: ""
  assertion: '\A(?![\s\S]*(?m:^(panic|fatal error): ))'
  seconds: 180
  processes: 1024
  instructions: |
    Write a Go test file in package {namespace} with two tests, in this order: Test_{tag}_Control
    and Test_{tag}_Trigger. Do not call t.Parallel. Put {tag} in every other top-level name too,
    and write nothing that go vet would refuse.

- id: cargo-test
  language: rust
  suffixes: [.rs]
  manifests: [Cargo.toml]
  tests: ["src/**/*.rs"]
  test_name: '#\[(?:\w+::)?test\]\s*(?:async )?fn (\w+)'
  blank: |
    #[test]
    fn blank_{tag}() {}
  path: "{cited}"
  command: [cargo, test, "{options}", "{name}"]
  suite: [cargo, test, "{options}", --workspace, --tests]
  # The test binary alone is told to give JSON, so the build is the same as the user's.
  reporting:
    [--offline, --no-fail-fast, --config, 'target."cfg(all())".runner=["env","RUSTC_BOOTSTRAP=1"]',
     "--", --test-threads=1, -Zunstable-options, --format=json]
  options: [[--lib, --bins], [--bins]]
  hints: --features[= ][\w,-]+
  environment:
    CARGO_TARGET_DIR: "{cache}"
    RUST_BACKTRACE: "1"
  report: libtest
  report_files: ""
  assertion: '(?m)^assertion\b'
  seconds: 600
  memory_mb: 12288
  processes: 1024
  disk_mb: 8192
  instructions: |
    Write only a module, which is appended to the cited file and so can use its private items:
    `#[cfg(test)] mod regression_{tag} { use super::*; ... }`, with two tests named control and
    trigger. Check with assert_eq!, and not with should_panic.

- id: maven
  language: java
  suffixes: [.java]
  manifests: [pom.xml]
  modules: true
  tests: ["**/src/test/**/*Test.java", "**/src/test/**/*Tests.java", "**/src/test/**/Test*.java"]
  test_name: '@Test\b[^{]*?void (\w+)'
  path: "{mirror}/{stem}Bug{tag}Test.java"
  command: [mvn, test, "{options}", -pl, "{module}", -am, "-Dtest={class}", -Dsurefire.failIfNoSpecifiedTests=false]
  suite: [mvn, test, "{options}", -Dmaven.test.failure.ignore]
  reporting:
    [--offline, --batch-mode, --quiet, -DtrimStackTrace=false, -Dcheckstyle.skip, -Dspotless.check.skip,
     -Dspotless.apply.skip, -Djacoco.skip, -Drat.skip, -Dlicense.skip, -Dmaven.gitcommitid.skip]
  builds: target
  report: junit
  report_files: surefire-reports/TEST-*.xml
  assertion: '\A[\w.]*(Assertion\w*Error|ComparisonFailure|MultipleFailuresError)\b'
  seconds: 300
  memory_mb: 8192
  processes: 1024
  instructions: |
    Write the class {stem}Bug{tag}Test in package {namespace}, with the test framework of the existing
    test and two test methods named control and trigger.
