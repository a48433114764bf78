import { setTimeout as delay } from "node:timers/promises";
import { FleetmemError, messageOf, systemCodeOf } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { sha256Hex } from "../../../log/bytes.js";
import { credentialsIn } from "./aws-settings.js";
import type { BucketSettings, FileStore, Listing, StoredFile } from "./file-store.js";
import { AwsV4Signer, XMLParser } from "./s3-libraries.js";

interface Request {
  method: "GET" | "PUT" | "DELETE";
  /** Without one, the request is a listing. */
  name?: string;
  query?: Record<string, string | undefined>;
  body?: Buffer;
}

interface Answer {
  status: number;
  body: Buffer;
  /** S3's own name for the error, or why no answer came. */
  code: string;
  /** Where the bucket is, if that is not where it was sought. */
  region?: string | null;
}

interface Page {
  IsTruncated?: string;
  NextContinuationToken?: string;
  Contents?: { Key?: string; Size?: string; ETag?: string }[];
}

// Without `htmlEntities`, it leaves numeric references as they are.
const xml = new XMLParser({
  htmlEntities: true,
  parseTagValue: false,
  trimValues: false,
  isArray: (name) => name === "Contents",
});

function parsed(body: Buffer): { ListBucketResult?: Page; Error?: { Code?: string } } {
  try {
    return xml.parse(body.toString(), true);
  } catch {
    return {};
  }
}

const isPassing = ({ status, code }: Answer): boolean =>
  status === 0 || status === 429 || status >= 500 || ["RequestTimeout", "OperationAborted"].includes(code);

/** A prefix in an S3-compatible bucket. */
export class BucketStore implements FileStore {
  private readonly bucket: string;
  private readonly prefix: string;
  private region: string;

  constructor(
    private readonly location: string,
    private readonly settings: BucketSettings,
    private readonly env: NodeJS.ProcessEnv,
    private readonly signal?: AbortSignal,
  ) {
    const [bucket = "", ...folders] = location.slice("s3://".length).split("/");
    this.bucket = bucket;
    this.prefix = folders.map((folder) => `${folder}/`).join("");
    this.region = settings.region ?? "us-east-1";
  }

  /** A prefix needs no making, and a bucket is its owner's to make. */
  async prepare(): Promise<void> {}

  async list(isWanted: (name: string) => boolean): Promise<Listing> {
    const files: StoredFile[] = [];
    const tokens = new Set<string | undefined>();
    for (let token: string | undefined; !tokens.has(token); ) {
      tokens.add(token);
      const query = { "list-type": "2", prefix: this.prefix, delimiter: "/", "continuation-token": token };
      // S3 may answer 200 with XML that breaks off. That must not read as a vault with fewer files.
      const page = await this.send({ method: "GET", query }, ({ status, body }) =>
        status === 200 ? parsed(body).ListBucketResult : undefined,
      );
      for (const { Key = "", Size, ETag } of page.Contents ?? []) {
        const name = Key.slice(this.prefix.length);
        if (name && isWanted(name)) files.push({ name, size: Number(Size), version: `${Size}/${ETag}` });
      }
      // A page may be short, or empty, and still not be the last.
      if (page.IsTruncated?.trim() !== "true") return { files };
      token = page.NextContinuationToken;
    }
    throw this.failure({ status: 200, code: "a listing that never ends", body: Buffer.alloc(0) });
  }

  async read(name: string): Promise<Buffer | undefined> {
    const found = await this.send({ method: "GET", name }, ({ status, code, body }) =>
      status === 200 ? body : code === "NoSuchKey" ? null : undefined,
    );
    return found ?? undefined;
  }

  async write(name: string, body: Buffer): Promise<void> {
    await this.send({ method: "PUT", name, body }, ({ status }) => status === 200 || undefined);
  }

  async remove(name: string): Promise<void> {
    const isGone = ({ status, code }: Answer): boolean => status === 204 || status === 200 || code === "NoSuchKey";
    await this.send({ method: "DELETE", name }, (answer) => isGone(answer) || undefined);
  }

  /** Every request here can be repeated. `take` returns undefined for an answer that will not do. */
  private async send<Result>(request: Request, take: (answer: Answer) => Result | undefined): Promise<Result> {
    for (let tries = 1; ; tries++) {
      const answer = await this.ask(request);
      const result = take(answer);
      if (result !== undefined) return result;
      const hasMoved = Boolean(answer.region) && answer.region !== this.region;
      if (tries === LIMITS.bucketTries || !(hasMoved || answer.status === 200 || isPassing(answer)))
        throw this.failure(answer);
      if (hasMoved) this.region = answer.region as string;
      else await delay(LIMITS.bucketBackoffMs * 2 ** tries * Math.random(), undefined, { signal: this.signal });
    }
  }

  private urlOf({ name, query = {} }: Request): string {
    const { bucket, region } = this;
    const amazon = `s3.${region}.amazonaws.com`;
    // Amazon's certificate does not cover a bucket with a dot in its name.
    const endpoint = this.settings.endpoint?.replace(/\/+$/, "") ?? (bucket.includes(".") && `https://${amazon}`);
    const key = name === undefined ? "" : (this.prefix + name).split("/").map(encodeURIComponent).join("/");
    const terms = Object.entries(query).flatMap(([term, value]) =>
      value ? `${term}=${encodeURIComponent(value)}` : [],
    );
    const root = endpoint ? `${endpoint}/${bucket}` : `https://${bucket}.${amazon}`;
    return `${root}/${key}${terms.length > 0 ? "?" : ""}${terms.join("&")}`;
  }

  private async ask(request: Request): Promise<Answer> {
    const { method, body, name } = request;
    const { url, headers } = await new AwsV4Signer({
      ...credentialsIn(this.env, this.settings),
      ...{ method, url: this.urlOf(request), service: "s3", region: this.region },
      headers: { "X-Amz-Content-Sha256": sha256Hex(body ?? "") },
    }).sign();
    const isTransfer = name !== undefined && method !== "DELETE";
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, isTransfer ? LIMITS.bucketTransferMs : LIMITS.peerRequestMs);
    this.signal?.throwIfAborted();
    this.signal?.addEventListener("abort", abort);
    try {
      const response = await fetch(url, {
        method,
        headers,
        body: body ?? null,
        redirect: "manual",
        signal: attempt.signal,
      });
      const answer = { status: response.status, body: Buffer.from(await response.arrayBuffer()), code: "" };
      if (response.ok) return answer;
      const region = /^[a-z0-9-]{1,32}$/.exec(response.headers.get("x-amz-bucket-region") ?? "")?.[0] ?? null;
      return {
        ...answer,
        region,
        code: String(parsed(answer.body).Error?.Code ?? `HTTP ${answer.status}`).slice(0, 64),
      };
    } catch (error) {
      this.signal?.throwIfAborted();
      const cause = (error as Error).cause ?? error;
      const code = attempt.signal.aborted ? "no answer in time" : systemCodeOf(cause) || messageOf(cause);
      return { status: 0, code, body: Buffer.alloc(0) };
    } finally {
      clearTimeout(timer);
      this.signal?.removeEventListener("abort", abort);
    }
  }

  /** With S3's code and not its message, which can quote the request's credentials. */
  private failure(answer: Answer): FleetmemError {
    const { status } = answer;
    const code = answer.code || "a broken listing";
    const error = (kind: FleetmemError["code"], cause: string, hint: string, details = {}): FleetmemError =>
      new FleetmemError(kind, `The vault ${this.location} ${cause} (${code}).`, hint, details);
    if (code === "InvalidObjectState")
      return error("storage_failed", "has an archived file", "Restore it.", { reason: "file" });
    if (code === "NoSuchBucket") return error("not_found", "has no bucket", "Check its name, or create the bucket.");
    if (code === "RequestTimeTooSkewed")
      return error("unauthenticated", "refuses this machine's clock", "Set the clock.");
    if (/Quota|StorageFull|CapExceeded/i.test(code) || status === 507)
      return error("storage_failed", "is full", "Free some space there.", { reason: "full" });
    if (code === "AccessDenied")
      return error(
        "forbidden",
        "denies these credentials access",
        "Let them list the bucket, and get, put and delete objects.",
      );
    if (status === 401 || status === 403 || /Token|Authorization/.test(code))
      return error(
        "unauthenticated",
        "refuses the credentials",
        "Check AWS_ACCESS_KEY_ID and its secret, or ~/.aws/credentials.",
      );
    const hint = isPassing(answer)
      ? "Try again later."
      : "Check the endpoint and the region, and run `fleetmem vault join` again.";
    return error("peer_unreachable", "cannot be reached", hint);
  }
}
