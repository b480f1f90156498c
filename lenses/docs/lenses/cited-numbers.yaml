id: cited-numbers
axis: domain
question: >-
  Reconcile every number here that cites a source, by a link, a path, a footnote, a caption or a
  name. Open the source, and check that it gives that number, in that unit, for that population; redo
  any sum. Put each such number in exactly one place. One that its source does not support is a
  finding. List the others in `numbers`, each with its file, its line, and as `quote` the number with
  a few words around it, copied exactly from that line. If the source supports it, `source` holds the
  lines that do. If the source is out of reach (outside the repository, or listed as not readable),
  `source` is empty. `reason` says in one sentence how it agrees, or what is out of reach.
counts:
  - The source gives another value, or no such value.
  - The value is there, but for another unit, period, statistic, subgroup or denominator.
  - The source is a path in the repository, and there is no such file.
does_not_count:
  - Fair rounding, or a correct conversion of units.
  - A number that cites no source.
  - A source that is out of reach. That is unverifiable, whatever you remember of it.
how_it_hides:
  - A sample size, an interval or a modest tone makes the figure look checked.
  - The number does occur in the source, in the next row or column.
  - A mean stands for a median, per cent for percentage points, or those who finished for all who began.
triggers:
  patterns: ['[0-9]']
