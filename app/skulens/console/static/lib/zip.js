// Several files as one ZIP, without compression. It refers to the files, and holds none of them in memory.

const MOST_FILES = 0xfffe;
const MOST_BYTES = 0xf0000000;

const CRC = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

async function checksum(file) {
  let crc = ~0;
  for (let start = 0; start < file.size; start += 2 ** 23) {
    const bytes = new Uint8Array(await file.slice(start, start + 2 ** 23).arrayBuffer());
    for (let i = 0; i < bytes.length; i++) crc = CRC[(crc ^ bytes[i]) & 0xff] ^ (crc >>> 8);
  }
  return ~crc >>> 0;
}

/** Little-endian numbers, each given as its width in bytes and its value. */
const packed = (...fields) =>
  Uint8Array.from(fields.flatMap(([width, value]) => Array.from({ length: width }, (_, i) => value >>> (8 * i))));

/** One file that was chosen by itself stays as it is. */
export async function asOneFile(files, progress) {
  if (files.length === 1 && !files[0].path.includes("/")) return files[0].file;
  if (files.length > MOST_FILES || files.reduce((sum, { file }) => sum + file.size, 0) > MOST_BYTES) {
    throw new Error("The browser packs at most 65,000 files and 4 GB. Make a ZIP of them, and choose that.");
  }
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const [i, { path, file }] of files.entries()) {
    progress(i / files.length);
    const name = new TextEncoder().encode(path);
    const about = packed(
      [2, 20], [2, 0x800], [2, 0], [4, 0x210000], // version, names in UTF-8, stored, 1980-01-01
      [4, await checksum(file)], [4, file.size], [4, file.size], [2, name.length], [2, 0],
    );
    parts.push(packed([4, 0x04034b50]), about, name, file);
    directory.push(packed([4, 0x02014b50], [2, 20]), about, new Uint8Array(10), packed([4, offset]), name);
    offset += 4 + about.length + name.length + file.size;
  }
  const size = directory.reduce((sum, part) => sum + part.length, 0);
  const end = packed([4, 0x06054b50], [4, 0], [2, files.length], [2, files.length], [4, size], [4, offset], [2, 0]);
  const folder = files[0].path.includes("/") ? files[0].path.split("/")[0] : "files";
  return new File([new Blob(parts), new Blob(directory), end], `${folder}.zip`);
}
