wording_sources = files(
  'command_words.c',
  'comparison.c',
  'findings.c',
  'phrases.c',
  'profile.c',
  'template.c',
  'verdict.c',
)

wording_uses = [stats_dep]

wording_dep = declare_dependency(
  dependencies: wording_uses,
  link_with: static_library('wording', wording_sources, dependencies: wording_uses),
)
