# shellcheck shell=bash
# For the scripts that pack other projects' code with ours. Source it.

# copy_licenses FOLDER FILE...: those of the Debian packages that hold files of these names, and of
# the headers that are compiled into the program.
copy_licenses() {
  local folder=$1 file package
  mkdir -p "$folder"
  for file in "${@:2}" pbf_reader.hpp flatbuffer_builder.h json_fwd.hpp rapidjson.h; do
    package=$(dpkg-query -S "*/${file##*/}" 2>/dev/null | sed -n '1s/[:,].*//p') || continue
    [[ ! -e /usr/share/doc/$package/copyright ]] ||
      cp "/usr/share/doc/$package/copyright" "$folder/$package"
  done
  # Debian's files only refer to the texts of the common licences.
  cp -rL /usr/share/common-licenses "$folder"
}
