# Assembles the report's page and finds plotly.js, for src/report/assets.c to embed.
set(THALWEG_PLOTLY_JS "" CACHE FILEPATH "plotly.min.js (default: from the plotly Python package)")
set(THALWEG_PLOTLY_VERSION 7.3.0) # of that package; pyproject.toml has the same pin

# Takes the bundle from the pinned package: installed if it is, else downloaded into `folder`.
function(thalweg_fetch_plotly folder bundle)
    if(NOT Python_EXECUTABLE)
        find_package(Python REQUIRED COMPONENTS Interpreter)
    endif()
    execute_process(
        COMMAND ${Python_EXECUTABLE} -c "import importlib.metadata as m
print(next(m.distributions(name='plotly')).locate_file('') \
if m.version('plotly') == '${THALWEG_PLOTLY_VERSION}' else '', end='')"
        OUTPUT_VARIABLE installed ERROR_QUIET)
    if(installed)
        configure_file(${installed}/${bundle} ${folder}/${bundle} COPYONLY)
        return()
    endif()

    execute_process(
        COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all:
                --dest ${folder} plotly==${THALWEG_PLOTLY_VERSION}
        RESULT_VARIABLE failed ERROR_VARIABLE complaint)
    if(failed)
        message(FATAL_ERROR "Reports need plotly.js. Run 'pip install "
                "plotly==${THALWEG_PLOTLY_VERSION}', or pass -DTHALWEG_PLOTLY_JS=/path/to/"
                "plotly.min.js. The download failed:\n${complaint}")
    endif()
    file(GLOB wheel ${folder}/*.whl)
    file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder} PATTERNS ${bundle})
    file(REMOVE ${wheel})
endfunction()

# An inline script cannot import files, so the modules become one, each after those it imports.
function(thalweg_append_module file)
    if(file IN_LIST joined)
        return()
    endif()
    set(import "import {[^}]*} from \"\\./([a-z]+\\.js)\"")
    file(READ ${PROJECT_SOURCE_DIR}/src/report/page/${file} source)
    string(REGEX MATCHALL "${import}" statements "${source}")
    foreach(statement ${statements})
        string(REGEX REPLACE "${import}" "\\1" needed "${statement}")
        thalweg_append_module(${needed})
    endforeach()
    string(REGEX REPLACE "${import};\n" "" source "${source}")
    set(script "${script}${source}\n" PARENT_SCOPE)
    set(joined ${joined} ${file} PARENT_SCOPE)
endfunction()

function(thalweg_embed_report)
    set(plotly ${THALWEG_PLOTLY_JS})
    if(NOT plotly)
        set(folder ${PROJECT_BINARY_DIR}/plotly-${THALWEG_PLOTLY_VERSION})
        set(bundle plotly/package_data/plotly.min.js)
        set(plotly ${folder}/${bundle})
        if(NOT EXISTS ${plotly})
            thalweg_fetch_plotly(${folder} ${bundle})
        endif()
    endif()

    file(GLOB parts CONFIGURE_DEPENDS src/report/page/*)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
    set(script "")
    set(joined "")
    thalweg_append_module(main.js)
    file(READ src/report/page/page.css style)
    set(page ${PROJECT_BINARY_DIR}/page.html)
    configure_file(src/report/page/page.html ${page} @ONLY)

    set_source_files_properties(src/report/assets.c PROPERTIES
        COMPILE_DEFINITIONS "TW_PAGE_FILE=\"${page}\";TW_PLOTLY_FILE=\"${plotly}\""
        OBJECT_DEPENDS "${page};${plotly}")
endfunction()

thalweg_embed_report()
