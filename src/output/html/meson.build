# A file may use what an earlier one defines as soon as it is read.
page_scripts = files(
  'page/base/data.js',
  'page/base/format.js',
  'page/base/dom.js',
  'page/base/focus.js',
  'page/base/view.js',
  'page/base/address.js',
  'page/base/commands.js',
  'page/base/stages.js',
  'page/base/table.js',
  'page/plots/scales.js',
  'page/plots/plot.js',
  'page/plots/charts.js',
  'page/plots/maps.js',
  'page/plots/marks.js',
  'page/plots/cursor.js',
  'page/plots/timeline.js',
  'page/sections/toolbar.js',
  'page/sections/waterfall.js',
  'page/sections/slowest.js',
  'page/sections/stack.js',
  'page/sections/devices.js',
  'page/sections/owners.js',
  'page/sections/profile.js',
  'page/sections/flames.js',
  'page/sections/findings.js',
  'page/main.js',
)

html_sources = files(
  'assets.c',
  'call.c',
  'history.c',
  'html.c',
  'owners.c',
  'profile.c',
  'slowest.c',
  'summary.c',
)

html_sources += custom_target(
  input: 'page/page.html',
  output: 'page_markup.c',
  command: [embed, 'page_markup', 'output/html/assets.h', '@INPUT@', '@OUTPUT@'],
)

foreach name, inputs : {'page_styles': 'page/page.css', 'page_script': page_scripts}
  html_sources += custom_target(
    input: inputs,
    output: name + '.packed.h',
    command: [embed, '--packed', name, '@INPUT@', '@OUTPUT@'],
  )
endforeach
