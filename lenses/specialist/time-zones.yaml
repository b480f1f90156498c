id: time-zones
axis: specialist
question: >-
  Where is a date, time or duration wrong for some zone or some day? Decide for each value whether
  it is an instant, a local time, a calendar date or a duration, and in which unit. Then try
  February 29, January 31, New Year, both daylight-saving changes, and late evening far from UTC.
counts:
  - A local time is read as UTC or the reverse, or a zone is relabelled where it should be
    converted.
  - A date with no time, such as a birthday, passes through an instant and moves by a day.
  - A day is taken as 24 hours, a month as 30 days or a year as 365, where the calendar matters.
  - Changing the year or month makes a date that does not exist, or rolls into the next month.
  - Seconds and milliseconds are mixed, or one component of a duration is used for the total.
  - A range drops its last day or counts a boundary twice; a recurring job skips or repeats.
  - A timeout is measured on a clock that can jump.
does_not_count:
  - Approximate spans where nothing needs the calendar, such as a cache lifetime.
  - Local time used for display, or arithmetic wholly in UTC on instants.
how_it_hides:
  - Tests and servers run in UTC, and the default zone is implicit.
  - Format letters look alike, as with week-year and year, minutes and months, 12 and 24 hours.
  - Months and weekdays count from zero in one API and from one in the next.
  - Today's offset is applied to another date; negative and half-hour offsets lose their sign or
    minutes.
  - A date parsed without a year lands in a year with no leap day.
  - The current time is read twice across midnight, or once at start-up.
retire_when: >-
  Instants, dates and durations have distinct types, and CI runs in several zones with the clock set
  to the edge days.
triggers:
  patterns:
    # Merely noting the present time is not enough: something has to be done with it.
    - 'time_?zone(\w|\(| ?[:=,)]|\.[^n\s])|tzinfo|zoneinfo|\bpytz\b|utc_?(now|offset)|daylight|leap_?year|is_?leap|timedelta|relativedelta|str[fp]time|mktime|timegm|(local|gm)time|from_?(timestamp|isoformat)|\b(date|datetime)\.(now\(\)|today|combine)|\bdatetime\('
    - '(?-i:\bDate(\([^)]|\.(parse|UTC|today)))|\b(moment|dayjs|luxon|date-fns)\b[("''.]|toISOString\(\)\.|toLocale(Date|Time)|[gs]et(UTC)?(FullYear|Month|Date|Hours)\(|Temporal\.'
    - '\btime\.(Parse|Date\(|Unix|LoadLocation)|\.AddDate\(|chrono(::|>)|Naive(Date|Time)|SystemTime|\btime_t\b|gettimeofday|\bTime\.(zone|parse)|strtotime'
    - '(Local|Zoned|Offset)Date|DateTime(Offset|\.(Parse|Today))|ZoneId|Date(Time)?Format|DateComponents|timeIntervalSince|\bCalendar[.(]|\b86_?400|\b24 ?\* ?(60|3600)|\b60 ?\* ?24\b|yyyy-?mm'
    - '(\.now|\btime\.time|currentTimeMillis)(\(\))?( ?[-+*/<>]|\.(add|sub|plus|minus|date|format|before|after|unix))|[-+<>]=? ?[\w.]*(\.now|\btime\.time|currentTimeMillis)\b'
