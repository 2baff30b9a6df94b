"""Download images with size, time and redirect limits, and with SSRF protection."""

import asyncio
import socket
import time
from collections import Counter
from collections.abc import Collection
from ipaddress import IPv6Address, ip_address

import httpx
from django.utils.http import parse_http_date_safe

MAX_IMAGE_BYTES = 40_000_000
MAX_REDIRECTS = 5
# After this many consecutive timeouts or exhausted retries, requests to a host fail immediately.
MAX_CONSECUTIVE_FAILURES = 16
RETRY_STATUSES = (429, 502, 503, 504)
MAX_RETRIES = 3
MAX_RETRY_DELAY_SECONDS = 120


class ImageLoadError(Exception):
    """An image could not be downloaded or read from disk."""


class _RetryableStatusError(ImageLoadError):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"The server returned HTTP {response.status_code}.")
        self.delay_seconds = _parse_retry_after(response.headers.get("Retry-After", ""))


def _parse_retry_after(header: str) -> float | None:
    """Return the delay in seconds for a number of seconds or an HTTP date; None if invalid."""
    if header.isdecimal():
        return float(header)
    timestamp = parse_http_date_safe(header)
    return None if timestamp is None else max(0, timestamp - time.time())


def is_address_allowed(address: str, original_host: str) -> bool:
    """Allow a public `address`, or a loopback one if `original_host` is a loopback literal.

    `original_host` is from the catalog's URL, so no redirect or DNS record reaches a private host.
    """
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    if ip.is_loopback:
        return original_host in ("localhost", "127.0.0.1", "::1", address)
    return ip.is_global and not ip.is_multicast


class ImageDownloader:
    """An HTTP client for images that threads can share."""

    def __init__(self, timeout_seconds: float = 30, trusted_hosts: Collection[str] = ()) -> None:
        self.timeout_seconds = timeout_seconds
        self.trusted_hosts = {host.lower() for host in trusted_hosts}
        self._ssl_context = httpx.create_ssl_context()
        self._failure_counts: Counter[tuple[str, int | None]] = Counter()
        self._resume_times: dict[tuple[str, int | None], float] = {}  # By `time.monotonic`.

    def download_image(self, source: str) -> bytes:
        try:
            return self._fetch_with_retries(
                httpx.URL(f"https:{source}" if source.startswith("//") else source)
            )
        except TimeoutError as error:
            raise ImageLoadError(f"Download timed out after {self.timeout_seconds:g} s.") from error
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
            raise ImageLoadError(f"The download failed: {error}.") from error

    def _fetch_with_retries(self, url: httpx.URL) -> bytes:
        """A `Retry-After` or exponential backoff delay applies to all threads that use the host."""
        origin, retry_count = (url.host, url.port), 0
        while True:
            self._wait_for_origin(origin)
            try:
                # A total timeout, because a slow response never triggers a per-read timeout.
                content = asyncio.run(asyncio.wait_for(self._fetch_url(url), self.timeout_seconds))
            except TimeoutError:
                self._failure_counts[origin] += 1
                raise
            except _RetryableStatusError as error:
                delay = 2**retry_count if error.delay_seconds is None else error.delay_seconds
                resume_time = max(time.monotonic() + delay, self._resume_times.get(origin, 0))
                self._resume_times[origin] = resume_time
                if (retry_count := retry_count + 1) > MAX_RETRIES:
                    self._failure_counts[origin] += 1
                    raise
            else:
                self._failure_counts[origin] = 0
                return content

    def _wait_for_origin(self, origin: tuple[str, int | None]) -> None:
        if self._failure_counts[origin] >= MAX_CONSECUTIVE_FAILURES:
            raise ImageLoadError(f"{origin[0]} failed {MAX_CONSECUTIVE_FAILURES} times in a row.")
        while (delay := self._resume_times.get(origin, 0) - time.monotonic()) > 0:
            if delay > MAX_RETRY_DELAY_SECONDS:
                raise ImageLoadError(
                    f"{origin[0]} sent Retry-After. Import again in {delay:.0f} s."
                )
            time.sleep(delay)

    async def _fetch_url(self, url: httpx.URL) -> bytes:
        original_host = url.host
        client = httpx.AsyncClient(verify=self._ssl_context, trust_env=False, timeout=None)  # noqa: S113
        async with client:
            for _ in range(MAX_REDIRECTS + 1):
                response = await self._send_request(client, url, original_host)
                try:
                    if not response.has_redirect_location:
                        return await _read_body(response)
                    url = url.join(response.headers["Location"])
                finally:
                    await response.aclose()
        raise ImageLoadError(f"The URL exceeds {MAX_REDIRECTS} redirects.")

    async def _send_request(
        self, client: httpx.AsyncClient, url: httpx.URL, original_host: str
    ) -> httpx.Response:
        """Connect to the validated IP address, since a second DNS lookup could return another."""
        if url.scheme not in ("http", "https") or (url.port or 0) > 65535:
            raise ImageLoadError("The URL is not a valid http or https URL.")
        host = url.raw_host.decode()
        entries = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        addresses = [str(entry[4][0]) for entry in entries]
        is_allowed = all(is_address_allowed(address, original_host) for address in addresses)
        if not is_allowed and url.host not in self.trusted_hosts:
            raise ImageLoadError(f"The host is private. To trust it, add --allow-host {url.host}")
        headers = {
            "Host": url.netloc.decode(),
            "Accept-Encoding": "identity",
            "Connection": "close",
            "User-Agent": "shopsearch-import",
        }
        while True:
            ip_url, extensions = url.copy_with(host=addresses.pop(0)), {"sni_hostname": host}
            request = httpx.Request("GET", ip_url, headers=headers, extensions=extensions)
            try:
                return await client.send(request, stream=True)
            except httpx.ConnectError:
                if not addresses:
                    raise


async def _read_body(response: httpx.Response) -> bytes:
    if response.status_code in RETRY_STATUSES:
        raise _RetryableStatusError(response)
    if response.status_code != httpx.codes.OK:
        raise ImageLoadError(f"The server returned HTTP {response.status_code}.")
    check_image_size(int(response.headers.get("Content-Length", 0)))
    content = bytearray()
    async for chunk in response.aiter_raw():
        content += chunk
        check_image_size(len(content))
    return bytes(content)


def check_image_size(byte_count: int) -> None:
    if byte_count > MAX_IMAGE_BYTES:
        raise ImageLoadError(f"The file exceeds {MAX_IMAGE_BYTES // 10**6} MB.")
