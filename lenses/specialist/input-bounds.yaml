id: input-bounds
axis: specialist
question: >-
  Which size, index, count or range gets past the checks here, or is wrongly stopped by them? For
  each one that comes from a user, caller, file or peer, try zero, one, negative, the limit, one
  past it and the type's maximum. Work the arithmetic with real numbers.
counts:
  - A read, write or slice goes outside its buffer, or silently wraps or clamps to the wrong
    elements.
  - A limit is off by one, checked at one end only, or different between the form, the API and the
    store.
  - A length from outside drives allocation, looping, recursion or decompression with no cap.
  - Size arithmetic overflows, goes below zero while unsigned, or is narrowed before the check.
  - A zero step, page size or width loops for ever or divides by zero.
  - Paging, chunking or truncating skips or repeats an item, or returns more than the limit.
does_not_count:
  - A missing check where every caller already guarantees the range, or the docs make it the
    caller's duty.
  - A prompt, clear error for an absurd argument.
  - A large cost that trusted callers can only inflict on themselves.
how_it_hides:
  - A search returns -1 for "not found", which is then used as a position; a count of zero from the
    end selects everything.
  - The check comes before trimming, decoding or appending a terminator or suffix, or counts in
    another unit.
  - The loop tests one position and the body looks ahead to the next.
  - The constructor validates, and the setter or bulk path does not.
  - NaN fails every comparison, so it passes a test for "out of range".
  - The total is an exact multiple of the chunk size.
retire_when: >-
  Bounds are carried by validated types, and every entry point has boundary or fuzz tests.
triggers:
  patterns:
    - '\b(mem(cpy|move)|strn?(cpy|cat)|sn?printf|[mc]alloc|realloc|alloca|ato[il]|strtou?ll?|arraycopy|copyOfRange|parseInt|parseUint|toInt(OrNull)?)\(|get_unchecked|from_raw_parts|with_capacity|\bas (usize|u8|u16|u32)\b|\bmake\(\[\]|Buffer\.alloc|new (byte|char)\[|\.parse::<[ui]'
    - '[<>]=? [\w.]*(max|min)_?(len|length|size|depth|count|items|bytes|width)\b|(page|chunk|batch)_?size|per_?page|content.length|\b(clamp|truncate|paginate)\w*\('
    - '\b(offset|limit|pos|cursor) ([<>]=?|[-+]=?) \w|\w\[\w+( [-+] |\+)\w+\]|\w\[(\w+ ?[-+] ?\w+|-[a-z][\w.()]*) ?(:|\.\.)|\[\w*(:|\.\.[<=.]?) ?(-[a-z]|\w+ ?[-+] ?\w)|\.(substring|substr|subarray|sublist|splice|slice|charAt|dropLast|removeSubrange)\(\s*[a-z(-]|\.(prefix|suffix)\('
