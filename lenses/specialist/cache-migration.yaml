id: cache-migration
axis: specialist
question: >-
  Where can cached or stored data be stale, belong to something else, or be misread by another
  version of this code? For each cache, compare the key with everything the value depends on, and
  list the writes that should invalidate it. For each stored format, follow an old user's data
  through the upgrade.
counts:
  - The key omits an input, such as the user, locale, option or version, or two different inputs
    make one key.
  - A write, delete or rename leaves a cached copy, list, count or index unchanged.
  - A failure or a partial object is cached as the full truth.
  - A cached mutable value is handed out and then changed.
  - Expiry or eviction is wrong in unit, order or size accounting.
  - A field, enum value or key was added, renamed or retyped, and existing data now fails to load,
    is reset, or changes meaning.
  - A migration loses rows, fails on nulls or duplicates, or cannot resume after stopping halfway.
does_not_count:
  - Staleness within a stated lifetime, or a miss that only costs a recomputation.
  - A format that no released version wrote.
how_it_hides:
  - Tests start empty, so only a fresh install is ever tried. Compare its schema with the one that
    the migrations build, also when a version is skipped.
  - The reader and the invalidator build the key in different ways.
  - A load that began before the invalidation stores the old value after it.
  - A cached zero, false or null looks like a miss, or the reverse.
  - The version number is saved before the step that it records.
  - An enum is stored by position.
retire_when: >-
  Caches derive keys and invalidation from one place, and CI upgrades data saved by every released
  version.
triggers:
  patterns:
    - 'cache\w*(\[|\.(get|set|put|add|insert|store|load|pop|remove|delete|clear|object|lock)|->|\s*:?=\s)|cache_?(key|dir|path|file)|(class|struct|type|interface) \w*cache|@(\w+\.)?(lru_)?cache|\bmemoi[sz]e\b|\buseMemo\b|invalidate\w*\(|\bevict|\b(ttl|lru|etag)\b'
    - 'migrat(e\w*\(|ions?\b[.({:])|(alter|create|drop) table|(add|drop|rename|alter)_?column|(schema|db|database|format|user)_?version|on_?upgrade|@(Entity|Model)\b'
    - '(local|session|Async)Storage|indexedDB|UserDefaults|AppStorage|SharedPreferences|\bDataStore\b|NSManagedObject|NSKeyed(Un)?archiver|serialVersionUID|__setstate__|queryClient'
