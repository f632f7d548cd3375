target_sources(mbopt_program PRIVATE
  csv.c findings.c flags.c folder.c penalties.c phrase.c ready_command.c summary_json.c sweep.c
  table.c terminal.c
  page/batch_charts.c page/chart.c page/curve_charts.c page/heat_map.c page/page.c
  page/penalty_chart.c)

# The style sheet goes into the program as a list of bytes.
file(READ page/style.css style HEX)
string(REGEX REPLACE "(..)" "0x\\1," style "${style}")
file(CONFIGURE OUTPUT style.inc CONTENT "${style}\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/style.css)
target_include_directories(mbopt_program PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
