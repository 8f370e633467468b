explain_sources = files(
  'account.c',
  'advice.c',
  'bio_search.c',
  'bio_time.c',
  'blame.c',
  'command_words.c',
  'dirtiers.c',
  'explain.c',
  'peer_chain.c',
  'phrases.c',
  'reasons.c',
  'rivals.c',
  'setbacks.c',
  'stage.c',
  'timeline.c',
  'verdict.c',
)

explain_uses = [select_dep, dependency('libxxhash')]

explain_dep = declare_dependency(
  dependencies: explain_uses,
  link_with: static_library('explain', explain_sources, dependencies: explain_uses),
)
