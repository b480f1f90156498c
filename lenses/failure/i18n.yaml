id: i18n
axis: failure
question: >-
  Where does this code go wrong for text, a locale or a calendar unlike its author's? Try an
  accented name, an emoji, Chinese, Arabic, a Turkish locale and a decimal comma on each path that
  measures, cuts, compares, parses or formats.
counts:
  - Bytes, UTF-16 units, code points, graphemes and columns are confused, so a length or offset is
    wrong or a character is split.
  - Text is encoded one way and decoded another, or by the platform's default.
  - Data for machines is formatted, parsed or case-folded by the user's locale, or a person's input
    is parsed as if all wrote English.
  - Equal text compares unequal for want of normalisation, or an ASCII-only rule rejects or erases
    valid names.
  - Logic depends on a translated string; placeholders or plural forms do not match their arguments.
  - A fixed first weekday, calendar, date order or text direction gives a wrong result.
does_not_count:
  - Untranslated text in a product with one language, or in logs.
  - ASCII handling of something that its specification limits to ASCII.
how_it_hides:
  - Changing case changes length, so an index found in the folded string is wrong in the original.
  - Chunks of a stream are decoded one at a time, and a character straddles two.
  - A digit or space test accepts all of Unicode, and the conversion after it does not.
  - A signed char above 127 is used as an index.
  - A locale tag has a script or region, and the lookup expects two letters.
  - The formatter takes its locale implicitly, so nothing in the line mentions one.
retire_when: >-
  CI runs the tests under several locales, with non-ASCII and right-to-left data.
triggers:
  patterns:
    - '\b(locale|language)s?(\.\w|[(\[])|_locale|(?-i:[a-z]Locale)|locale_?[a-z]|\bIntl\.|CultureInfo|\bsetlocale|accept.language|\bngettext|pluralize|\.plural\(|\brtl\b|\bbidi|collat(e\b|or|ion)'
    - 'unicode|\butf_?-?(16|32)|\butf8\.|latin.?1|iso.?8859|\bcp125|charset|code_?point|grapheme|surrogate|\brune\b|\bwchar|wcwidth|\bmbs?(towc|len|rtowc)|\bidna\b|punycode|slugify|translit|unidecode|\bNFK?[CD]\b'
    - '\.(en|de)code\((\)|["'']|errors)|\.getBytes\(|\bnew String\(|Text(En|De)coder|from_utf8|\.as_bytes\(|\.char_indices\(|charCodeAt|byteLength|\b[ab]to[ab]\(|\.(read|write)_text\(\)|\bmb_\w+\('
    - '\.(casefold|title|capitali[sz]e|swapcase|is(alpha|alnum|digit|numeric|upper|lower))\(|\b(is(alpha|alnum|digit|space|print)|to(upper|lower))\([a-z*(]|\[\^?(a-z|A-Z)'
    - '(name|title|text|query|term|search|word|label)\w*\??\.(to_?)?(lower|upper)_?(case)?\(|To(Lower|Upper)\(\w*\.?(name|title|text|query|term)'
    - '(name|title|text|content|message|summary|description|str)\w*(\[\w*(:|\.\.)\w|\.(substring|substr|slice|take|prefix)\(0?,? ?\w)|\b(truncate|ellipsi[sz]e?|[lr]just|pad(Start|End))\w*\('
    - 'NumberFormat|DecimalFormat|DateFormat|\bstr[fp]time|parseFloat|parseDouble|Double\.Parse|\b(atof|strtod)\(|first_?(day_?of_?week|weekday)|week_?start'
