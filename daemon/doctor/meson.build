inspect_sources = files(
  'check-pmu.c',
  'check-probe.c',
  'check-system.c',
  'checkup.c',
  'inspect.c',
  'subject.c',
  'verdicts.c',
  'verify.c',
)
