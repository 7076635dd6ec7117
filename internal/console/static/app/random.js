/** @param {Uint8Array} bytes */
export const base64url = (bytes) =>
  btoa(String.fromCharCode(...bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** 256 random bits as 43 characters. Unlike randomUUID, it works over plain HTTP. */
export const randomText = () => base64url(crypto.getRandomValues(new Uint8Array(32)));
