export function download(url: string, name: string): void {
  const link = document.createElement("a");
  link.href = url;
  link.download = name;
  link.click();
}

export function downloadBlob(blob: Blob, name: string): void {
  const url = URL.createObjectURL(blob);
  download(url, name);
  // Safari reads the blob only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
