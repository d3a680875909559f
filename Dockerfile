FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY src src
RUN npm run prepare && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json ./
COPY schemas schemas
COPY src src
ENV XDG_CACHE_HOME=/app/cache
RUN node dist/platform/embedding/download.js && chown -R node /app/cache
RUN install -d -o node /data && chmod +x dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/afterthought
ENV DATA_DIR=/data HOST=0.0.0.0 PORT=8710
EXPOSE 8710
USER node
ENTRYPOINT ["afterthought"]
CMD ["run"]
