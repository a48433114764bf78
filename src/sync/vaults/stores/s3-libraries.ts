// The command loads these from a file of their own, since few nodes need them.
export { AwsV4Signer } from "aws4fetch";
export { XMLParser } from "fast-xml-parser";
export { parse as parseIni } from "ini";
