# shellcheck shell=bash disable=SC2154
# Unpacks $debs into $out, with lib/ in place of Debian's lib/<triplet>/.

for deb in $debs; do PATH=/usr/bin dpkg-deb -x /opt/debs/"$deb"_*.deb tree; done
rm -rf tree/usr/share/{doc,man,lintian,bug}

multiarch=tree/usr/lib/x86_64-linux-gnu
if [[ -d $multiarch ]]; then
  mv "$multiarch"/* tree/usr/lib
  rmdir "$multiarch"
  # The CMake packages are now one folder nearer to the prefix.
  find tree/usr/lib -name '*.cmake' -print0 | xargs -0r sed -i -E \
    -e 's#lib/x86_64-linux-gnu#lib#g; s#\.\./\.\./\.\./\.\./#../../../#' \
    -e '0,/^get_filename_component\((\w+) "\$\{\1\}" PATH\)/{//d}'
fi
mkdir -p "$out"
cp -a tree/usr/. "$out"

for file in "$out"/bin/* "$out"/lib/*.so*; do
  if [[ -f $file && ! -L $file && $(head -c 4 "$file") == $'\x7fELF' ]]; then
    patchelf --set-rpath "$out/lib${runPath:+:$runPath}" "$file"
  fi
done
