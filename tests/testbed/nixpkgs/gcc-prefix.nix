# pkgs/development/rocm-modules/llvm/default.nix:
# glibc and libstdc++ in one prefix. It has no lib64, so clang searches the host's folders first.
pkgs:
pkgs.runCommand "gcc-prefix" { } ''
  host=/usr/lib/x86_64-linux-gnu
  triple=x86_64-unknown-linux-gnu
  version=$(ls /usr/lib/gcc/x86_64-linux-gnu | tail -n 1)
  gcc=/usr/lib/gcc/x86_64-linux-gnu/$version
  mkdir -p $out/include/c++/$version/$triple $out/lib/gcc/$triple/$version
  ln -s $out $out/$triple

  cp -rL /usr/include/{*.h,arpa,asm-generic,c++,linux,net,netinet} $out/include
  cp -rL /usr/include/x86_64-linux-gnu/{*.h,asm,bits,gnu,sys} $out/include
  cp -rL /usr/include/x86_64-linux-gnu/c++/$version/* $out/include/c++/$version/$triple

  cp -L $gcc/{crt*.o,libgcc.a,libgcc_eh.a,libstdc++fs.a} $out/lib/gcc/$triple/$version
  cp -L $gcc/lib{atomic,gcc_s,gomp,stdc++}.so $host/{*crt?.o,ld-linux-x86-64.so.2} $out/lib
  cp -L $host/lib{c.so,m.so,c.so.6,m.so.6,mvec.so.1,gcc_s.so.1,stdc++.so.6} $out/lib
  cp -L $host/lib{c_nonshared,dl,pthread,rt,util}.a $out/lib
  sed -i -E "s#(/usr/lib/x86_64-linux-gnu|/lib64)/#$out/lib/#g" $out/lib/lib{c,m}.so
''
