id: security
axis: specialist
question: >-
  Where can someone gain access, data or control that they should not have? Name the attacker and
  what they control, and follow it to the operation that trusts it. In a library, assume that
  callers pass outside data wherever the API invites it.
counts:
  - Outside data becomes part of a query, command, path, template, header or object graph without
    the right escaping or limits.
  - An action checks who the caller is, but not that this record or tenant is theirs; a request can
    set fields such as owner or role.
  - A token or signature is accepted without checking its algorithm, expiry, audience or reuse, or a
    check passes when it errors.
  - The server fetches or redirects to an address of the attacker's choice, or forwards credentials
    to another host.
  - Secrets come from a predictable generator, a nonce repeats, a password is stored with a fast
    hash, or certificates go unchecked.
  - Secrets reach logs, URLs or other users.
does_not_count:
  - Hardening advice with no path to harm.
  - Input from someone who already has that power, such as an operator's own configuration.
  - A weak hash or generator where nothing depends on secrecy; placeholders for masked secrets.
how_it_hides:
  - One route among many lacks the check, often the bulk, export or older one. Look at the
    middleware too.
  - The value is checked, and only then decoded or normalised.
  - An allow-list matches by prefix, suffix or an unanchored pattern.
  - A missing secret equals a missing token.
  - Values are bound as parameters, but the sort column is pasted in.
  - The input was stored earlier and now looks internal.
retire_when: >-
  Taint analysis runs in CI, and every route is tested with another user's credentials.
triggers:
  patterns:
    - 'passw(or)?d|credential|\bjwt|oauth|bearer|csrf|cookie|authori[sz]|authenticat|(access|refresh|auth|session|reset)_?token|(api|secret|private)_?key|keychain|keystore|is_?admin|(has|check|require)_?(permission|role)|current_?user|tenant_?id'
    - 'hmac|cipher|(en|de)crypt|bcrypt|\bnonce|\b(md5|sha1)\b|x509|SSLContext|SSL_|InsecureSkipVerify|rejectUnauthorized|TrustManager|\bverify\s*=\s*false'
    - 'subprocess\.|child_process|\b(eval|exec|execSync|exec[lv]p?e?|system|popen|shell_exec|unserialize|strcpy|strcat|gets)\(|exec\.Command|Command::new|ProcessBuilder|\bProcess\(\)|pickle\.load|yaml\.load\(|Marshal\.load|ObjectInputStream|DocumentBuilderFactory|__proto__|deep_?(merge|set|extend)'
    - '["''`]\s*(?-i:(SELECT|WHERE|ORDER BY|UPDATE) )|(?-i:\bWHERE .*(\$\{?\w|\{\w|%s))|["''`](select .* from|insert into|delete from) |\.(raw|rawQuery|execSQL)\('
    - '\b(app|router|bp)\.(route|get|post|put|patch|delete)\(|@\w+Mapping\b|ResponseWriter|\[Http(Get|Post)|#\[(get|post)\(|\breq(uest)?\.(params|query|body|args|form|GET|POST)\b|\$_(GET|POST|REQUEST)|\bparams\[:|\bredirect(_to)?\('
