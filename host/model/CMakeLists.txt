# A target of its own, so that the program can link it and still see no private header.
add_library(mbopt_atomic_file STATIC atomic/atomic_file.c)
target_include_directories(mbopt_atomic_file PUBLIC atomic)

target_sources(mbopt_objects PRIVATE
  json_text.c keys.c metadata.c model.c model_file.c recipe_json.c safetensors.c stash.c)
target_link_libraries(mbopt_objects PUBLIC mbopt_atomic_file)
