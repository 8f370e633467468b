# A file may use what an earlier one defines as soon as it is read.
page_scripts = files(
  'page/data.js',
  'page/format.js',
  'page/dom.js',
  'page/view.js',
  'page/stages.js',
  'page/table.js',
  'page/plot.js',
  'page/charts.js',
  'page/maps.js',
  'page/marks.js',
  'page/cursor.js',
  'page/timeline.js',
  'page/waterfall.js',
  'page/slowest.js',
  'page/stack.js',
  'page/devices.js',
  'page/owners.js',
  'page/findings.js',
  'page/main.js',
)

html_sources = files('history.c', 'html.c', 'owners.c', 'slowest.c', 'summary.c')

foreach name, inputs : {
  'page_markup': 'page/page.html',
  'page_styles': 'page/page.css',
  'page_script': page_scripts,
}
  html_sources += custom_target(
    name,
    input: inputs,
    output: name + '.c',
    command: [embed, name, 'output/html/assets.h', '@INPUT@', '@OUTPUT@'],
  )
endforeach
