FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && mkdir /archive

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/tollscope /usr/local/bin/
COPY --from=build --chown=nonroot:nonroot /archive /archive
ENV TOLLSCOPE_ARCHIVE=/archive
VOLUME /archive
EXPOSE 8402
ENTRYPOINT ["/usr/local/bin/tollscope"]
CMD ["serve", "--listen", "0.0.0.0:8402"]
