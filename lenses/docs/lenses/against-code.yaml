id: against-code
axis: domain
question: >-
  Which statements here does the code contradict? Look up each command, option, default, limit, name
  and promised behaviour in the code or configuration that implements it.
counts:
  - A default, limit, unit, format, order or exit status that the code has otherwise.
  - A command, option, setting, function or file that does not exist under that name.
  - An example that would fail, or give another result than the one shown.
  - A guarantee, such as "never" or "always", that a path through the code breaks.
does_not_count:
  - Behaviour that is undocumented, or described as planned.
  - A simplification that misleads nobody.
  - A measured figure that cites a source. Another lens has those.
how_it_hides:
  - The constant agrees with the document, and its caller overrides it or never uses it.
  - A comment or a help text repeats the document, and the code beneath does something else.
