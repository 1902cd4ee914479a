# The page is built into the executable, as string constants.
page = configuration_data()
foreach name : ['index.html', 'page.css', 'page.js', 'job.js', 'parts.js']
  text = import('fs').read('page' / name)
  foreach plain, escaped : {'\\': '\\\\', '"': '\\"', '?': '\\?', '\n': '\\n'}
    text = text.replace(plain, escaped)
  endforeach
  page.set('PAGE_' + name.underscorify().to_upper(), '"' + text + '"')
endforeach
configure_file(output: 'page.h', configuration: page)

host_sources += files('board.c', 'jobs.c', 'metrics.c', 'web.c')
