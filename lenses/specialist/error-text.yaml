id: error-text
axis: specialist
question: >-
  Where does a failure get reported wrongly? For each error that is built, translated or shown here,
  work out the exact text, type and code that come out, who receives them, and what they will do
  next.
counts:
  - The message names the wrong cause, field, value, limit or remedy, and sends its reader the wrong
    way.
  - Building the message itself fails, or prints a raw placeholder, an object's address or nothing.
  - The wrong type, status or exit code makes callers retry what is permanent, give up on what is
    transient, or miss an error that the docs promise.
  - Wrapping discards the cause or identity that a caller tests for.
  - Logic matches on message text that varies by version or locale.
  - A secret, personal data, a query or a stack trace reaches someone who should not see it.
  - An error is set but never shown, or stays on show after success.
does_not_count:
  - Tone, grammar, or a message that is true but could say more.
  - Deliberate vagueness, as at login.
  - Detail in a developer's log that holds no secret.
how_it_hides:
  - The branch was copied from its neighbour, with the neighbour's name or limit, or with expected
    and actual swapped.
  - Error paths seldom run, so a missing interpolation mark or wrong argument count survives.
  - One broad handler calls every failure a network problem or a bad password.
  - The message prints a whole URL, header set or configuration, credentials included.
  - The error code is read after another call has overwritten it.
  - A custom error has no description, so the platform's generic one appears.
retire_when: >-
  Errors come from one typed catalogue, and tests check the text and code of each.
triggers:
  patterns:
    - 'localizedDescription|LocalizedError|errorDescription|\.get(Localized)?Message\(|\b(e|err|error|ex|exc)\??\.(message|stack|what\(\))|\berr\.(Error|to_string)\(\)|\b(str|repr)\((e|err|error|ex|exc)\)|\{(e|err|error|ex|exc)(![rs]|:\?)?\}|\b(strerror|perror|format_exc|printStackTrace)\('
    - '(show|set|display|format|render|present)_?(error|alert)|err(or)?_?(message|msg|text)\b|\btoast[.(]|snackbar|HTTPException|http\.Error\(|\.status\([45]\d\d|ExceptionHandler|ResponseStatusException'
    - 'fmt\.Errorf|errors\.Wrap|\.map_err\(|#\[error\(|\b(bail|anyhow)!|class \w+(Error|Exception)\b|throw (new )?[\w:]+\((`.*\$\{|".*(" ?\+|\$))'
